//! Curves of figures against the size of the problem.

use maud::{Markup, html};

use super::{Axis, FigureRef, Frame, View, filters, marks, plot, problems};
use crate::{
    record::{Finding, Measure, RowKind, SIZE_AXIS, Value, binary_size},
    report::words::{self, counted, first_few, joined, percent, prefixed},
    statistics::{grouped, range},
};

/// Figures that span more than this factor get a logarithmic axis.
const WIDE: f64 = 12.0;

/// Where n stands for a size in memory: what to call that size, and the bytes for each of the n.
fn bytes_in_n(figure: FigureRef) -> Option<(&'static str, f64)> {
    match figure.case.kind? {
        RowKind::CacheBandwidth | RowKind::CacheLatency => Some(("working set", RowKind::WORD_BYTES as f64)),
        RowKind::Transfer => Some(("size of the copy", 1.0)),
        _ => None,
    }
}

fn point(figure: FigureRef) -> Option<[f64; 2]> {
    Some([figure.case.size().filter(|n| *n > 0)? as f64 * bytes_in_n(figure).map_or(1.0, |it| it.1), figure.value?])
}

fn frame(series: &[Vec<FigureRef>], measure: Measure) -> Option<Frame> {
    let points = || series.iter().flatten().filter_map(|it| point(*it));
    let ([left, right], [low, high]) = (range(points().map(|it| it[0]))?, range(points().map(|it| it[1]))?);
    let x = match bytes_in_n(series[0][0]) {
        Some((title, _)) => Axis::log(left, right, 2.0, title, |size| binary_size(size.round() as u64)),
        None => Axis::log(left, right, 2.0, "n", |n| Value::Integer(n.round() as u64).to_string()),
    };
    // A longer unit has no room at each tick.
    let (title, unit) = match measure.symbol() {
        "s" => ("time", "s"),
        "B/s" => ("bandwidth", "B/s"),
        other => (other, ""),
    };
    let label = |value| prefixed(value) + unit;
    let y = match high / low > WIDE {
        true => Axis::log(10_f64.powf(low.log10().floor()), high * 1.3, 10.0, title, label),
        false => Axis::linear(0.0, high, title, label),
    };
    Some(Frame { x, y })
}

/// The findings of the sweep that a figure belongs to.
fn findings(figure: FigureRef) -> String {
    let is_its = |(api, source, finding): &&(String, usize, Finding)| {
        (api, *source, &finding.variant) == (&figure.api, figure.source, &figure.case.variant)
            && figure.case.is(&finding.benchmark)
    };
    let found = figure.digest.models[figure.model].findings.iter().filter(|_| figure.conditions().is_empty());
    joined(found.filter(is_its).take(8).map(|(.., finding)| words::finding(finding)), ", ")
}

/// One series' entry in the legend. The flags say whether the models, and the problems, differ within the chart.
fn legend(series: &[FigureRef], at: usize, [models, problems]: [bool; 2]) -> Markup {
    let first = series.iter().copied().find(|it| it.value.is_some()).unwrap_or(series[0]);
    let name = [
        models.then(|| first.model_name().into()),
        problems.then(|| first.problem().replace(&format!("{} route=", first.case.benchmark), "")),
        Some(first.code()),
    ];
    let spread = range(series.iter().filter_map(|it| it.spread));
    let statuses = grouped(series.iter().copied(), |it| it.status());
    let (warned, found) = (series.iter().filter(|it| !it.warnings.is_empty()).count(), findings(first));
    html! {
        li data-f=(filters::keys(first)) {
            (plot::swatch(at)) (joined(name.into_iter().flatten(), " · ")) (marks::caveats(first)) " "
            small.marks {
                span { @if let Some([_, most]) = spread { "IQR up to " (percent(most)) } @else { "spread unknown" } } " "
                @for same in &statuses {
                    @let word = same[0].status();
                    @if same[0].is_fault() {
                        span.bad { (word) " at " (first_few(same.iter().map(|it| it.sizes()), 2)) }
                    } @else {
                        span class=[(word == "ok").then_some("good")] { (same.len()) " " (word) }
                    }
                    " "
                }
                @if warned > 0 { span.warn { (counted(warned, "warning")) } " " }
                (marks::source(first))
            }
            @for note in [marks::credit(first), Some(found).filter(|it| !it.is_empty())].into_iter().flatten() {
                small.credit { (note) }
            }
        }
    }
}

fn chart(series: &[Vec<FigureRef>]) -> Option<Markup> {
    let (first, measure) = (series[0][0], problems::measure(&series[0])?);
    let frame = frame(series, measure)?;
    let models = series.iter().any(|it| it[0].model != first.model);
    let problems = series.iter().any(|it| it[0].problem() != first.problem());
    let title =
        joined([if problems { first.case.benchmark.clone() } else { first.problem() }, first.conditions()], " · ");
    let hint = if measure.is_rate() { "" } else { "lower is better" };
    let curves = html! {
        @for (at, figures) in series.iter().enumerate() {
            g class={ "s" (at) } data-f=(filters::keys(figures[0])) {
                // A size with no figure breaks the line.
                @for stretch in figures.split(|it| point(*it).is_none()).filter(|stretch| stretch.len() > 1) {
                    (frame.line(if figures[0].is_ours() { "curve" } else { "curve dashed" }, stretch.iter().filter_map(|it| point(*it))))
                }
                @for &figure in figures { @if let Some(at) = point(figure) { (frame.point(figure, at, 2.8)) } }
            }
        }
    };
    Some(html! {
        figure.card.holder {
            figcaption { b { (title) } " " small { (joined([if models { "" } else { first.model_name() }, hint], ", ")) } }
            (frame.draw(&title, curves))
            ul.legend { @for (at, figures) in series.iter().enumerate() { (legend(figures, at, [models, problems])) } }
        }
    })
}

pub fn section(view: &View) -> Option<Markup> {
    let of_problem = |figures| {
        grouped(figures, |it: &FigureRef| {
            let rest = it.case.params.iter().filter(|(axis, _)| *axis != SIZE_AXIS);
            (it.model, it.code(), it.origin, it.case.mode.clone(), Value::list(rest, " "))
        })
    };
    let mut series: Vec<_> = problems::by_problem(view.all()).into_iter().flat_map(of_problem).collect();
    series.retain(|figures| figures.iter().filter(|it| point(**it).is_some()).count() >= problems::SWEEP);
    series.iter_mut().for_each(|figures| figures.sort_by_key(|it| it.case.size()));
    let subject = |figures: &Vec<FigureRef>| {
        let first = figures[0];
        let problem = if first.is_a(RowKind::Transfer) { first.api.clone() } else { first.problem() };
        (first.case.is_manifest(), problem, first.conditions(), problems::measure(figures))
    };
    let by_model = |series: Vec<_>| match series.len() > plot::COLOURS {
        true => grouped(series, |figures: &Vec<FigureRef>| figures[0].model),
        false => vec![series],
    };
    let groups: Vec<_> = grouped(series, subject).into_iter().flat_map(by_model).collect();
    let charts: Vec<_> = groups.iter().flat_map(|series| series.chunks(plot::COLOURS)).filter_map(chart).collect();
    (!charts.is_empty()).then(|| {
        html! {
            p.lead { "Small sizes show the cost of starting, middling ones the caches, and large ones the memory." }
            div.cards { @for chart in charts { (chart) } }
        }
    })
}

//! Figures against the size of the problem.

use maud::{Markup, html};

use super::{
    filters::facets,
    marks,
    numbers::{bytes, count, percent, prefixed, some},
    plot::{Axis, COLOURS, Frame, bounds, swatch},
    problems::{SWEEP, grouped, problems},
    shown::{Shown, joined},
    view::View,
};
use crate::{
    record::Finding,
    record::{RowKind, SIZE_AXIS, Value},
    report::{digest::Measure, findings::phrase},
};

/// Figures that span more than this factor get a logarithmic axis.
const WIDE: f64 = 12.0;

/// What n is, where it is a number of bytes or words, and how many bytes.
fn bytes_in_n(figure: Shown) -> Option<(&'static str, f64)> {
    let is_working_set = figure.is_a(RowKind::CacheBandwidth) || figure.is_a(RowKind::CacheLatency);
    is_working_set
        .then_some(("working set", 4.0))
        .or(figure.is_a(RowKind::Transfer).then_some(("size of the copy", 1.0)))
}

fn point(figure: Shown) -> Option<[f64; 2]> {
    Some([figure.case.size().filter(|n| *n > 0)? as f64 * bytes_in_n(figure).map_or(1.0, |it| it.1), figure.value?])
}

fn frame(series: &[Vec<Shown>], measure: Measure) -> Option<Frame> {
    let points = || series.iter().flatten().filter_map(|it| point(*it));
    let ([left, right], [low, high]) = (bounds(points().map(|it| it[0]))?, bounds(points().map(|it| it[1]))?);
    let x = match bytes_in_n(series[0][0]) {
        Some((title, _)) => Axis::log(left, right, 2.0, title, |size| bytes(size.round() as u64)),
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
    Some(Frame::new(x, y))
}

/// What the record's own analysis found in a sweep.
fn findings(figure: Shown) -> String {
    let is_its = |(api, source, finding): &&(String, usize, Finding)| {
        *api == figure.api
            && *source == figure.source
            && figure.is(&finding.benchmark)
            && finding.variant == figure.variant
    };
    let found = figure.digest.models[figure.model].findings.iter().filter(|_| figure.conditions().is_empty());
    joined(found.filter(is_its).take(8).map(|(.., finding)| phrase(finding)), ", ")
}

/// The flags say whether the models, and the problems, differ within the chart.
fn legend(series: &[Shown], at: usize, [models, problems]: [bool; 2]) -> Markup {
    let first = series.iter().copied().find(|it| it.value.is_some()).unwrap_or(series[0]);
    let name = [
        models.then(|| first.model_name().into()),
        problems.then(|| first.problem().replace(&format!("{} route=", first.case.benchmark), "")),
        Some(first.way()),
    ];
    let spread = bounds(series.iter().filter_map(|it| it.spread));
    let statuses = grouped(series.iter().copied(), |it| marks::status(*it));
    let (warned, found) = (series.iter().filter(|it| !it.warnings.is_empty()).count(), findings(first));
    html! {
        li data-f=(facets(first)) {
            (swatch(at)) (joined(name.into_iter().flatten(), " · ")) (marks::caveats(first)) " "
            small.marks {
                span { @if let Some([_, most]) = spread { "IQR up to " (percent(most)) } @else { "spread unknown" } } " "
                @for same in &statuses {
                    @let word = marks::status(same[0]);
                    @if same[0].tally.status().is_fault() {
                        span.bad { (word) " at " (some(same.iter().map(|it| it.sizes()), 2)) }
                    } @else {
                        span class=[(word == "ok").then_some("good")] { (same.len()) " " (word) }
                    }
                    " "
                }
                @if warned > 0 { span.warn { (count(warned, "warning")) } " " }
                (marks::source(first))
            }
            @for note in [marks::credit(first), Some(found).filter(|it| !it.is_empty())].into_iter().flatten() {
                small.credit { (note) }
            }
        }
    }
}

fn chart(series: &[Vec<Shown>]) -> Option<Markup> {
    let (first, measure) = (series[0][0], series[0].iter().find_map(|it| it.measure)?);
    let frame = frame(series, measure)?;
    let models = series.iter().any(|it| it[0].model != first.model);
    let problems = series.iter().any(|it| it[0].problem() != first.problem());
    let title =
        joined([if problems { first.case.benchmark.clone() } else { first.problem() }, first.conditions()], " · ");
    let hint = if matches!(measure, Measure::Rate(_)) { "" } else { "lower is better" };
    let curves = html! {
        @for (at, figures) in series.iter().enumerate() {
            g class={ "s" (at) } data-f=(facets(figures[0])) {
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
        grouped(figures, |it: &Shown| {
            let rest = it.case.params.iter().filter(|(axis, _)| axis != SIZE_AXIS);
            (it.model, it.way(), it.origin, it.mode.clone(), Value::list(rest.map(|(axis, value)| (axis, value)), " "))
        })
    };
    let mut series: Vec<_> = problems(view.all()).into_iter().flat_map(of_problem).collect();
    series.retain(|figures| figures.iter().filter(|it| point(**it).is_some()).count() >= SWEEP);
    series.iter_mut().for_each(|figures| figures.sort_by_key(|it| it.case.size()));
    let subject = |figures: &Vec<Shown>| {
        let first = figures[0];
        let problem = if first.is_a(RowKind::Transfer) { first.api.clone() } else { first.problem() };
        (first.case.is_own, problem, first.conditions(), figures.iter().find_map(|it| it.measure))
    };
    let by_model = |series: Vec<_>| match series.len() > COLOURS {
        true => grouped(series, |figures: &Vec<Shown>| figures[0].model),
        false => vec![series],
    };
    let groups: Vec<_> = grouped(series, subject).into_iter().flat_map(by_model).collect();
    let charts: Vec<_> = groups.iter().flat_map(|series| series.chunks(COLOURS)).filter_map(chart).collect();
    (!charts.is_empty()).then(|| {
        html! {
            p.lead { "Small sizes show the cost of starting, middling ones the caches, and large ones the memory." }
            div.cards { @for chart in charts { (chart) } }
        }
    })
}

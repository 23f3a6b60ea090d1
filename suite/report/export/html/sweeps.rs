//! Curves of figures against the size of the problem.

use itertools::{Itertools, chain};
use maud::{Markup, html};

use super::{Axis, FigureRef, Frame, View, controls, gathered, marks, plot, problems};
use crate::{
    record::{Measure, RowKind, SIZE_AXIS, Value, binary_size},
    report::words::{applying, counted, first_few, joined, percent},
    statistics::{grouped, range},
};

/// Where n stands for a size in memory: what to call that size, and the bytes for each of the n.
fn bytes_in_n(figure: FigureRef) -> Option<(&'static str, f64)> {
    match figure.case.kind? {
        RowKind::CacheBandwidth | RowKind::CacheLatency => Some(("working set", RowKind::WORD_BYTES as f64)),
        RowKind::Transfer => Some(("size of the copy", 1.0)),
        _ => None,
    }
}

/// The sizes that a layer's sweep holds fixed, which its chart has to name.
fn fixed_sizes(figure: FigureRef) -> String {
    if figure.is_a(RowKind::Layer) { figure.sizes_but(SIZE_AXIS) } else { String::new() }
}

fn point(figure: FigureRef) -> Option<[f64; 2]> {
    let n = figure.case.size().filter(|n| *n > 0)?;
    let bytes = bytes_in_n(figure).map_or(1.0, |(_, bytes)| bytes);
    Some([n as f64 * bytes, figure.value?])
}

fn frame(series: &[Vec<FigureRef>], measure: Measure) -> Option<Frame> {
    let points = || series.iter().flatten().filter_map(|it| point(*it));
    let [left, right] = range(points().map(|it| it[0]))?;
    let ends = range(points().map(|it| it[1]))?;
    let x = match bytes_in_n(series[0][0]) {
        Some((title, _)) => Axis::log(left, right, 2.0, title, |size| binary_size(size.round() as u64)),
        None => Axis::counts(left, right, SIZE_AXIS),
    };
    Some(Frame { x, y: Axis::figures(ends, measure, plot::is_wide(ends)) })
}

fn tags(series: &[FigureRef]) -> impl Iterator<Item = marks::Tag> {
    let spread =
        range(series.iter().filter_map(|it| it.spread)).map(|[_, most]| format!("IQR up to {}", percent(most)));
    let statuses = grouped(series, |it| it.status()).into_iter().map(|same| match same[0].status() {
        word if same[0].is_fault() => ("bad", format!("{word} at {}", first_few(same.iter().map(|it| it.sizes()), 2))),
        word => (if word == "ok" { "good" } else { "plain" }, format!("{} {word}", same.len())),
    });
    let warned = series.iter().filter(|it| !it.warnings.is_empty()).count();
    let warnings = (warned > 0).then(|| ("warn", counted(warned, "warning")));
    chain!([("plain", spread.unwrap_or("spread unknown".into()))], statuses, warnings)
}

/// One series' entry in the legend. The flags say whether the models, and the problems, differ within the chart.
fn legend(series: &[FigureRef], at: usize, [models, problems]: [bool; 2]) -> Markup {
    let first = series.iter().copied().find(|it| it.value.is_some()).unwrap_or(series[0]);
    let problem = first.problem().replace(&format!("{} route=", first.case.benchmark), "");
    let name = applying([(models, first.model_name()), (problems, &problem), (true, &first.code())]).join(" · ");
    let has_findings = !first.findings.is_empty() && first.conditions().is_empty();
    let notes = chain(marks::credit(first), has_findings.then(|| first.findings.join(", ")));
    html! {
        li data-f=(controls::keys(first)) {
            (plot::swatch(at)) (name) (marks::caveats(first)) " "
            small.marks { (marks::spans(tags(series))) (marks::source(first, first.source)) }
            @for note in notes { small.credit { (note) } }
        }
    }
}

fn curve(frame: &Frame, series: &[FigureRef]) -> Markup {
    let class = if series[0].is_ours() { "curve" } else { "curve dashed" };
    html! {
        // A size with no figure breaks the line.
        @for stretch in series.split(|it| point(*it).is_none()).filter(|stretch| stretch.len() > 1) {
            (frame.line(class, stretch.iter().filter_map(|it| point(*it))))
        }
        @for &figure in series { @if let Some(at) = point(figure) { (frame.point(figure, at, 2.8)) } }
    }
}

fn chart(series: &[Vec<FigureRef>]) -> Option<Markup> {
    let (first, measure) = (series[0][0], problems::measure(&series[0])?);
    let frame = frame(series, measure)?;
    let models = series.iter().any(|it| it[0].model != first.model);
    let problems = series.iter().any(|it| it[0].problem() != first.problem());
    let subject = if problems { first.case.benchmark.clone() } else { first.problem() };
    let title = joined([subject, fixed_sizes(first), first.conditions()], " · ");
    let hints = applying([(!models, first.model_name()), (!measure.is_rate(), "lower is better")]).join(", ");
    let curves = html! {
        @for (at, figures) in series.iter().enumerate() {
            g class={ "s" (at) } data-f=(controls::keys(figures[0])) { (curve(&frame, figures)) }
        }
    };
    Some(html! {
        figure.card.holder {
            figcaption { b { (title) } " " small { (hints) } }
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
    // The section Layers has each layer against its tokens.
    let figures = view.all().filter(|it| !it.is_a(RowKind::Layer) || it.token_axis() != SIZE_AXIS);
    let mut series: Vec<_> = problems::by_problem(figures).into_iter().flat_map(of_problem).collect();
    series.retain(|figures| figures.iter().filter(|it| point(**it).is_some()).count() >= problems::SWEEP);
    series.iter_mut().for_each(|figures| figures.sort_by_key(|it| it.case.size()));
    let subject = |figures: &Vec<FigureRef>| {
        let first = figures[0];
        let problem = if first.is_a(RowKind::Transfer) { first.api.clone() } else { first.problem() };
        (first.case.benchmark_id(), problem, fixed_sizes(first), first.conditions(), problems::measure(figures))
    };
    let by_model = |series: Vec<_>| match series.len() > plot::COLOURS {
        true => grouped(series, |figures: &Vec<FigureRef>| figures[0].model),
        false => vec![series],
    };
    let groups: Vec<_> = grouped(series, subject).into_iter().flat_map(by_model).collect();
    let charts = groups.iter().flat_map(|series| series.chunks(plot::COLOURS)).filter_map(chart);
    Some(html! {
        p.lead { "Small sizes show the cost of starting, middling ones the caches, and large ones the memory." }
        div.cards { (gathered(charts)?) }
    })
}

//! A network's layers: each tier's speed against the number of tokens, under the ceiling.

use clap::ValueEnum;
use itertools::{Itertools, chain};
use maud::{Markup, html};

use super::{Axis, FigureRef, Frame, TierComparison, View, bars, controls, gathered, marks, plot, problems, tiers};
use crate::{
    record::{RowKind, Tier},
    report::words::{counted, joined, share},
    statistics::{grouped, range},
};

/// The factor by which the axis reaches past the outermost shapes, and a lone shape's ceiling to either side of it.
const MARGIN: f64 = 1.2;

fn tokens(shape: &TierComparison) -> Option<f64> {
    let first = shape.figures[0];
    first.case.params.get(first.token_axis())?.as_integer().filter(|count| *count > 0).map(|count| count as f64)
}

fn fastest<'a>(shape: &TierComparison<'a>, tier: Tier) -> Option<FigureRef<'a>> {
    problems::fastest(shape.figures.iter().copied().filter(|it| it.case.tier == tier.name()))
}

fn best(shape: &TierComparison) -> Option<f64> {
    problems::fastest(shape.figures.iter().copied())?.value
}

fn ceiling(shape: &TierComparison) -> Option<f64> {
    shape.figures.iter().filter_map(|it| it.ceiling).reduce(f64::max)
}

fn frame(shapes: &[&TierComparison]) -> Option<Frame> {
    let measured = || shapes.iter().filter(|shape| best(shape).is_some());
    let [left, right] = range(measured().filter_map(|shape| tokens(shape))).filter(|[left, right]| left < right)?;
    let first = measured().flat_map(|shape| &shape.figures).find(|it| it.value.is_some())?;
    let drawn =
        measured().flat_map(|shape| Tier::value_variants().iter().filter_map(|&tier| fastest(shape, tier)?.value));
    let ends = range(chain(drawn, measured().filter_map(|shape| ceiling(shape))))?;
    // A tier that is far behind must not squeeze the others together, so only the best figures decide the scale.
    let is_log = range(measured().filter_map(|shape| best(shape))).is_some_and(plot::is_wide);
    let x = Axis::counts(left / MARGIN, right * MARGIN, first.token_axis());
    Some(Frame { x, y: Axis::figures(ends, first.measure?, is_log) })
}

/// Lines join the shapes only if they differ in nothing but their tokens.
fn chart(shapes: &[&TierComparison], is_curve: bool) -> Option<Markup> {
    let (first, frame) = (shapes[0].figures[0], frame(shapes)?);
    let rest = if is_curve { first.sizes_but(first.token_axis()) } else { "shapes whose other sizes differ".into() };
    let title = joined([first.problem(), first.conditions()], " · ");
    let roofs = shapes.iter().filter_map(|shape| Some([tokens(shape)?, ceiling(shape)?])).collect_vec();
    let curve = |tier: Tier| {
        let point = |shape: &&TierComparison<'_>| Some([tokens(shape)?, fastest(shape, tier)?.value?]);
        html! {
            // A shape with no figure breaks the line.
            @for stretch in shapes.split(|it| point(it).is_none()).filter(|stretch| is_curve && stretch.len() > 1) {
                (frame.line("curve", stretch.iter().filter_map(point)))
            }
            @for (figure, at) in shapes.iter().filter_map(|shape| fastest(shape, tier).zip(point(shape))) {
                (frame.point(figure, at, 3.2))
            }
        }
    };
    let body = html! {
        @if is_curve && roofs.len() > 1 {
            (frame.line("roof dashed", roofs.iter().copied()))
        } @else {
            @for &[x, y] in &roofs { (frame.line("roof dashed", [[x / MARGIN, y], [x * MARGIN, y]])) }
        }
        // The tuned tier is drawn last, since it often lies on the library.
        @for tier in [Tier::Portable, Tier::Library, Tier::Tuned, Tier::Function] { g class=(tier.name()) { (curve(tier)) } }
    };
    Some(html! {
        figure.card data-f=(controls::model_keys(Some(first.model), "", &first.problem())) {
            figcaption { b { (title) } " " small { (rest) } (marks::caveats(first)) }
            (frame.draw(&title, body))
        }
    })
}

/// A curve for each set of one problem's shapes that differ only in their tokens, and one chart of all the rest.
fn charts(problem: Vec<&TierComparison>) -> Vec<Markup> {
    let ordered = problem.into_iter().sorted_by_key(|shape| tokens(shape).map(|count| count as u64));
    let alike = grouped(ordered, |shape| shape.figures[0].sizes_but(shape.figures[0].token_axis()));
    let (curves, lone): (Vec<_>, Vec<_>) = alike.into_iter().partition(|shapes| shapes.len() > 1);
    let curves = curves.iter().map(|shapes| chart(shapes, true));
    chain(curves, (!lone.is_empty()).then(|| chart(&lone.concat(), false))).flatten().collect()
}

fn line(shape: &TierComparison, columns: &[Tier]) -> Markup {
    let first = shape.figures[0];
    let speed = |tier| fastest(shape, tier)?.speed();
    let ratios = [speed(Tier::Tuned).zip(speed(Tier::Library)), best(shape).zip(ceiling(shape))];
    html! {
        tr data-f=(controls::model_keys(Some(first.model), "", &first.problem())) {
            th scope="row" { (first.problem()) " " small { (joined([first.sizes(), first.conditions()], " · ")) } }
            @for tier in columns { (tiers::cell(shape, tier.name())) }
            @for ratio in ratios.map(|pair| pair.map(|(part, whole)| part / whole)) {
                td data-v=(controls::order(ratio)) { b { (ratio.map(share).unwrap_or_default()) } }
            }
        }
    }
}

/// `figures` are one benchmark's, on one model.
fn benchmark(figures: &[FigureRef], is_open: bool) -> Markup {
    let shapes = TierComparison::all(figures);
    let problems = grouped(&shapes, |shape| {
        let first = shape.figures[0];
        (first.problem(), first.conditions(), first.origin, problems::measure(&shape.figures))
    });
    let charts = problems.into_iter().flat_map(charts).collect_vec();
    let has_a_column = |tier: &Tier| *tier != Tier::Function || figures.iter().any(|it| it.case.tier == tier.name());
    let columns = Tier::value_variants().iter().copied().filter(has_a_column).collect_vec();
    let headings = html! {
        th { "Case" } @for tier in &columns { th.capital { (tier.name()) } }
        th { "Tuned ÷ library" } th { "Best ÷ ceiling" }
    };
    html! {
        details.holder open[is_open] {
            summary { b { (figures[0].case.label) } " " span { (figures[0].model_name()) } }
            @if !charts.is_empty() { div.cards { @for chart in &charts { (chart) } } }
            details.holder.inner open[charts.is_empty()] {
                summary { "The figures of " (counted(shapes.len(), "case")) }
                (controls::sortable(headings, shapes.iter().map(|shape| line(shape, &columns))))
            }
        }
    }
}

pub fn section(view: &View) -> Option<Markup> {
    let layers = view.ours().filter(|it| it.is_a(RowKind::Layer));
    let models = problems::by_model(layers.clone());
    let benchmarks = models.into_iter().flat_map(|figures| grouped(figures, |it| it.case.benchmark_id()));
    let benchmarks = gathered(benchmarks.enumerate().map(|(at, figures)| benchmark(&figures, at == 0)))?;
    Some(html! {
        p.lead {
            "Each tier’s best, under any API, against the number of tokens. The dashed line is the chip’s ceiling, where "
            "that is known: the lower of its matrix units’ peak and of what its memory can feed."
        }
        (bars::key(layers))
        (benchmarks)
    })
}

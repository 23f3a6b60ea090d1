//! Every device and variant, side by side for each benchmark.

use maud::{Markup, html};

use super::{
    bars::{self, Length},
    marks,
    numbers::count,
    problems::{grouped, problems, telling, without_sweeps},
    shown::Shown,
    view::View,
};

use crate::record::Mode;

/// Another tool's other modes only repeat its statistic.
const MODES: [Mode; 3] = [Mode::Cold, Mode::Warm, Mode::Batch];

/// With no more benchmarks than this, all start open.
const FEW: usize = 4;

/// Another tool may time a problem at many vector widths, and its best stands for them.
fn thinned<'a>(problem: &[Shown<'a>]) -> Vec<Shown<'a>> {
    let ways = grouped(without_sweeps(problem), |it| {
        (it.is_ours().then_some(it.id), it.origin, it.model, it.api.clone(), it.mode.clone(), it.sizes())
    });
    let mut kept: Vec<_> = ways.iter().filter_map(|way| telling(way.iter().copied())).collect();
    kept.sort_by_key(|it| !it.is_ours());
    kept
}

fn remarks(figure: Shown) -> Markup {
    html! {
        @if figure.ink() == "other" { small { (figure.tier) } " " }
        @if !figure.is_ours() && MODES.iter().any(|mode| mode.name() == figure.mode) { small { (figure.mode) } " " }
        (marks::marks(figure))
    }
}

pub fn section(view: &View) -> Option<Markup> {
    let benchmarks = grouped(view.all(), |it| (it.case.is_own, it.case.benchmark.clone()));
    let is_open = |first: Shown| {
        benchmarks.len() <= FEW || view.digest.headlines.first().is_some_and(|it| first.is(it.benchmark))
    };
    (!benchmarks.is_empty()).then(|| {
        html! {
            p.lead {
                "Each chart is one problem, in one mode. Chips have default sizes of their own, so each heading gives "
                "the size. A sweep shows here at one size."
            }
            (bars::key(view.all()))
            @for figures in &benchmarks {
                @let first = figures[0];
                @let faults = figures.iter().filter(|it| it.tally.status().is_fault()).count();
                details.holder open[is_open(first) || faults > 0] {
                    summary {
                        b { (first.case.name()) } " "
                        @if let Some(benchmark) = first.listed {
                            span {
                                @for (at, words) in benchmark.summary.split('`').enumerate() {
                                    @if at % 2 == 1 { i { (words) } } @else { (words) }
                                }
                            }
                        }
                        @if first.case.is_own { span { "a kernel from a manifest" } }
                        @if faults > 0 { " " small.bad { (count(faults, "figure")) " wrong or failed" } }
                    }
                    div.cards {
                        @for problem in problems(figures.iter().copied()) {
                            (bars::chart(&thinned(&problem), Length::Figure, remarks))
                        }
                    }
                }
            }
        }
    })
}

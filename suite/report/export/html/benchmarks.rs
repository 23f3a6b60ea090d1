//! Every device and variant side by side, in bar charts: by speed, and by the work that each does for a joule.

use maud::{Markup, html};
use strum::VariantArray;

use super::{FigureRef, Length, View, bars, marks, problems};
use crate::{
    record::Mode,
    report::words::{counted, percent, share},
    statistics::grouped,
};

/// With no more benchmarks than this, all start open.
const FEW: usize = 4;

/// Another tool may time a problem at many vector widths, and its best stands for them.
fn thinned<'a>(problem: &[FigureRef<'a>]) -> Vec<FigureRef<'a>> {
    let alike = grouped(problems::without_sweeps(problem), |it| {
        (it.is_ours().then_some(it.id), it.origin, it.model, it.api.clone(), it.case.mode.clone(), it.sizes())
    });
    let mut kept: Vec<_> = alike.iter().filter_map(|it| problems::fastest_or_fault(it.iter().copied())).collect();
    kept.sort_by_key(|it| !it.is_ours());
    kept
}

/// Another tool's mode is shown only if it is one of ours, since its other modes only repeat its statistic.
fn remarks(figure: FigureRef) -> Markup {
    html! {
        @if figure.colour() == "other" { small { (figure.case.tier) } " " }
        @if !figure.is_ours() && Mode::VARIANTS.iter().any(|mode| mode.name() == figure.case.mode) { small { (figure.case.mode) } " " }
        (marks::marks(figure))
    }
}

pub fn section(view: &View) -> Option<Markup> {
    let benchmarks = grouped(view.all(), |it| (it.case.is_manifest(), it.case.benchmark.clone()));
    let is_open = |first: FigureRef| {
        benchmarks.len() <= FEW || view.digest.headlines.first().is_some_and(|it| first.case.is(it.benchmark))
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
                @let faults = figures.iter().filter(|it| it.is_fault()).count();
                details.holder open[is_open(first) || faults > 0] {
                    summary {
                        b { (first.case.label) } " "
                        @if let Some(benchmark) = &first.case.listed {
                            span {
                                @for (at, words) in benchmark.summary.split('`').enumerate() {
                                    @if at % 2 == 1 { i { (words) } } @else { (words) }
                                }
                            }
                        }
                        @if first.case.is_manifest() { span { "a kernel from a manifest" } }
                        @if faults > 0 { " " small.bad { (counted(faults, "figure")) " wrong or failed" } }
                    }
                    div.cards {
                        @for problem in problems::by_problem(figures.iter().copied()) {
                            (bars::chart(&thinned(&problem), Length::Figure, remarks))
                        }
                    }
                }
            }
        }
    })
}

/// A load that was slower than this share of its figure left the board idle in part, or throttled it.
const FULL_SPEED: f64 = 0.9;

fn energy_remarks(figure: FigureRef) -> Markup {
    html! {
        @if let Some(energy) = figure.energy {
            small.marks {
                span { (format!("{:.0} W", energy.watts)) } " "
                span {
                    @if energy.rows > 1 {
                        (energy.rows) " readings span " (percent((energy.range[1] - energy.range[0]) / energy.work_per_joule))
                    } @else {
                        "one reading"
                    }
                }
                @if let Some(speed) = figure.value.map(|value| energy.work_per_joule * energy.watts / value) {
                    @if speed < FULL_SPEED { " " span.warn { "at " (share(speed)) " of its speed" } }
                }
                " " (marks::statuses(figure)) (marks::source_at(figure, energy.source))
            }
        }
    }
}

pub fn energy(view: &View) -> Option<Markup> {
    let metered = view.all().filter(|it| it.energy.is_some());
    let problems = problems::by_problem(metered.clone());
    (!problems.is_empty()).then(|| {
        html! {
            p.lead {
                "The whole board’s energy, while the kernel runs back to back with warm caches. The host’s is not "
                "counted. Longer is better. A warning says where the kernel ran slower than it did when it was timed."
            }
            (bars::key(metered))
            div.cards { @for problem in &problems { (bars::chart(&problems::without_sweeps(problem), Length::WorkPerJoule, energy_remarks)) } }
        }
    })
}

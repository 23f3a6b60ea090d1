//! Every device and variant side by side, in bar charts: by speed, and by the work that each does for a joule.

use clap::ValueEnum;
use itertools::Itertools;
use maud::{Markup, html};

use super::{Bars, FigureRef, Length, View, bars, gathered, marks, problems};
use crate::{
    record::Mode,
    report::words::{applying, counted, joined, percent, share},
    statistics::grouped,
};

/// With no more benchmarks than this, all start open.
const FEW: usize = 4;

/// A load that was slower than this share of its figure left the board idle in part, or throttled it.
const FULL_SPEED: f64 = 0.9;

/// Another tool may time a problem at many vector widths, and its best stands for them.
fn thinned<'a>(problem: &[FigureRef<'a>]) -> Vec<FigureRef<'a>> {
    let alike = grouped(problems::without_sweeps(problem), |it| {
        (it.is_ours().then_some(it.id), it.origin, it.model, it.api.clone(), it.case.mode.clone(), it.sizes())
    });
    let kept = alike.into_iter().filter_map(problems::fastest_or_fault);
    kept.sorted_by_key(|it| !it.is_ours()).collect()
}

/// Another tool's mode is shown only if it is one of ours, since its other modes only repeat its statistic.
fn speed_remarks(figure: FigureRef) -> Markup {
    let has_mode = !figure.is_ours() && Mode::value_variants().iter().any(|mode| mode.name() == figure.case.mode);
    html! {
        @if figure.colour() == "other" { small { (figure.case.tier) } " " }
        @if has_mode { small { (figure.case.mode) } " " }
        (marks::marks(figure))
    }
}

fn energy_remarks(figure: FigureRef) -> Option<Markup> {
    let energy = figure.energy?;
    let readings = match (energy.rows, energy.range) {
        (1, _) => "one reading".into(),
        (rows, [low, high]) => format!("{rows} readings span {}", percent((high - low) / energy.work_per_joule)),
    };
    let speed = energy.work_per_joule * energy.watts / figure.value?;
    Some(html! {
        small.marks {
            span { (format!("{:.0} W", energy.watts)) } " " span { (readings) }
            @if speed < FULL_SPEED { " " span.warn { "at " (share(speed)) " of its speed" } }
            (marks::spans(marks::statuses(figure))) (marks::source(figure, energy.source))
        }
    })
}

/// Draws one problem's figures, under a heading for each model, size and kind of run.
fn chart(figures: &[FigureRef], length: Length) -> Markup {
    let bars = Bars::new(figures, length);
    let groups = grouped(figures.iter().copied(), |it| (it.model, it.origin, it.is_emulated(), it.sizes()));
    let sizes_differ = !groups.iter().map(|group| group[0].sizes()).all_equal();
    let is_time = problems::measure(figures).is_some_and(|measure| !measure.is_rate());
    let hints = [(is_time, "shorter is better"), (sizes_differ, "sizes differ")];
    let remarks = |figure| match length {
        Length::Figure => speed_remarks(figure),
        Length::WorkPerJoule => energy_remarks(figure).unwrap_or_default(),
    };
    html! {
        figure.card.holder {
            figcaption {
                b { (joined([figures[0].problem(), figures[0].conditions()], " · ")) } " "
                small { (applying(hints).join(", ")) }
            }
            @for group in &groups {
                @let first = group[0];
                div.group.holder {
                    h4 {
                        (first.model_name()) " " small { (first.sizes()) } (marks::caveats(first))
                        @if let Some(credit) = marks::credit(first) { small.credit title=(credit) { (credit) } }
                    }
                    @for &figure in group {
                        (bars.row(figure, html! { (figure.code()) " " (remarks(figure)) }, None))
                    }
                }
            }
        }
    }
}

fn benchmark(figures: &[FigureRef], is_open: bool) -> Markup {
    let case = &figures[0].case;
    let faults = figures.iter().filter(|it| it.is_fault()).count();
    let summary = case.listed.as_ref().map_or("", |listed| &listed.summary);
    html! {
        details.holder open[is_open || faults > 0] {
            summary {
                b { (case.label) } " "
                span {
                    @for (at, words) in summary.split('`').enumerate() {
                        @if at % 2 == 1 { i { (words) } } @else { (words) }
                    }
                    @if let Some(file) = &case.manifest { "a kernel from " (file) }
                }
                @if faults > 0 { " " small.bad { (counted(faults, "figure")) " wrong or failed" } }
            }
            div.cards {
                @for problem in problems::by_problem(figures.iter().copied()) {
                    (chart(&thinned(&problem), Length::Figure))
                }
            }
        }
    }
}

pub fn section(view: &View) -> Option<Markup> {
    let benchmarks = grouped(view.all(), |it| it.case.benchmark_id());
    let is_first_headline =
        |it: FigureRef| view.digest.highlights.headlines.first().is_some_and(|first| it.case.is(first.benchmark));
    let all = benchmarks.iter().map(|it| benchmark(it, benchmarks.len() <= FEW || is_first_headline(it[0])));
    Some(html! {
        p.lead {
            "Each chart is one problem, in one mode. Chips have default sizes of their own, so each heading gives the "
            "size. A sweep shows here at one size, and a layer at each of its shapes."
        }
        (bars::key(view.all()))
        (gathered(all)?)
    })
}

pub fn energy(view: &View) -> Option<Markup> {
    let metered = view.all().filter(|it| it.energy.is_some());
    let problems = problems::by_problem(metered.clone());
    let charts = problems.iter().map(|problem| chart(&problems::without_sweeps(problem), Length::WorkPerJoule));
    Some(html! {
        p.lead {
            "The whole board’s energy, while the kernel runs back to back with warm caches. The host’s is not "
            "counted. Longer is better. A warning says where the kernel ran slower than it did when it was timed."
        }
        (bars::key(metered))
        div.cards { (gathered(charts)?) }
    })
}

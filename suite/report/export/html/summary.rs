//! What a buyer asks first: can the figures be trusted, and which device is fastest at what.

use itertools::{Itertools, chain};
use maud::{Markup, html};

use super::{Bars, FigureRef, Length, View, bars, fleet, marks, problems, tiers};
use crate::{
    record::{Headline, Status},
    report::words::{counted, first_few},
    statistics::sorted_by_score,
};

const MOST_PANELS: usize = 9;
const MOST_BARS: usize = 12;

/// One question, with each model's answer.
pub struct Panel<'a> {
    title: String,
    why: &'static str,
    /// The figure that stands for each model, the fastest first.
    pub leaders: Vec<FigureRef<'a>>,
}

/// A panel for each headline that the records answer, after those of manifests. Other benchmarks get panels
/// only if no headline is answered.
pub fn panels<'a>(view: &View<'a>) -> Vec<Panel<'a>> {
    let panel = |title: String, why, mut figures: Vec<FigureRef<'a>>| {
        figures.retain(|it| !it.is_doubtful);
        let unit = problems::measure(&figures)?;
        let models = problems::by_model(figures.into_iter().filter(|it| it.measure.is_none_or(|its| its == unit)));
        let leaders = models.into_iter().filter_map(problems::representative);
        let leaders = sorted_by_score(leaders, |it| -it.speed().unwrap_or(0.0));
        let why = if unit.is_rate() { why } else { "Shorter is better." };
        Some(Panel { title, why, leaders })
    };
    let of_headline =
        |it: &Headline| panel(it.title.into(), it.why, view.all().filter(|&figure| figure.answers(it)).collect());
    let headlines: Vec<_> = view.digest.highlights.headlines.iter().filter_map(of_headline).collect();
    let others = problems::by_problem(view.all().filter(|it| it.is_unclassified() || headlines.is_empty()));
    let others = others.into_iter().filter_map(|figures| panel(figures[0].problem(), "", figures));
    let room = if headlines.is_empty() { MOST_PANELS } else { 3 };
    others.take(room).chain(headlines).collect()
}

/// Whether two of crossflop's figures were taken alike, at one size or at each chip's default.
fn is_alike(a: FigureRef, b: FigureRef) -> bool {
    let is_same_size = a.is_default_size && b.is_default_size || a.sizes() == b.sizes();
    a.is_ours() && b.is_ours() && is_same_size && a.caveats() == b.caveats() && a.conditions() == b.conditions()
}

/// A CPU's figure is that of the threads that the run had, which its driver counts.
fn name(figure: FigureRef) -> Markup {
    let drivers = figure.digest.models[figure.model].drivers.iter();
    let threads = drivers.filter(|(api, _)| api == "cpu" && figure.is_ours()).map(|(_, driver)| driver.clone());
    html! { (figure.model_name()) " " small { (first_few(threads, 2)) } }
}

fn panel(Panel { title, why, leaders }: &Panel) -> Markup {
    let leader = leaders.iter().copied().min_by_key(|it| it.drawbacks());
    // The bars come in three parts: those like the leader, crossflop's others, and other tools'.
    let part = |it: &FigureRef| {
        if !it.is_ours() { 2 } else { usize::from(!leader.is_some_and(|leader| is_alike(leader, *it))) }
    };
    let shown = leaders.iter().copied().sorted_by_key(part).take(MOST_BARS).collect_vec();
    let more = leaders.len() - shown.len();
    let bars = Bars::new(&shown, Length::Figure);
    let below = |figure: FigureRef| {
        let how = if figure.is_ours() { figure.code() } else { figure.api.clone() };
        html! { small { (figure.full_case()) " · " (how) (marks::caveats(figure)) } " " (marks::marks(figure)) }
    };
    html! {
        figure.card {
            figcaption { b { (title) } small.why { (why) } }
            @for group in shown.chunk_by(|a, b| part(a) == part(b)) {
                @match part(&group[0]) {
                    0 => {}
                    1 => h5 { "Not like for like" },
                    _ => h5 { "By other tools’ methods" },
                }
                @for &figure in group { (bars.row(figure, name(figure), Some(below(figure)))) }
            }
            @if more > 0 { small { (counted(more, "more model")) " under Benchmarks." } }
        }
    }
}

/// The line that says how many answers were checked and right.
fn checks(view: &View) -> Option<Markup> {
    let tally = view.digest.tally(|it| it.is_ours());
    let rest = tally.counts().filter(|(status, _)| *status != Status::Ok);
    let rest = rest.map(|(status, rows)| format!("{rows} {}", status.name())).join(", ");
    let warned = view.digest.figures.iter().filter(|it| it.is_ours() && !it.warnings.is_empty()).count();
    (tally.total() > 0).then_some(html! {
        li class=[(tally.faults() > 0).then_some("alarm")] {
            b { (tally.rows(Status::Ok)) " of " (tally.total()) }
            " measurements gave an answer that was checked and right."
            @if !rest.is_empty() { " The rest: " (rest) "." }
            @if warned > 0 { " There is a warning on " (counted(warned, "figure")) "." }
        }
    })
}

pub fn section(view: &View) -> Markup {
    let panels = panels(view);
    let leaders = || panels.iter().flat_map(|panel| panel.leaders.iter().copied());
    let quoted = leaders().filter_map(|it| Some((it.source, marks::credit(it)?))).sorted().dedup().collect_vec();
    let is_wanted = |it: FigureRef| it.is_headline() || it.is_unclassified() || panels.is_empty();
    let doubtful = view.all().filter(|&it| it.is_doubtful && is_wanted(it)).count();
    let incomplete = view.digest.sources.iter().filter(|source| !source.complete).count();
    let left_out = view.digest.figures.len() - view.figures.len();
    html! {
        ul.verdicts {
            @for verdict in chain!(checks(view), fleet::verdict(view), tiers::verdict(view)) { (verdict) }
            @if view.digest.figures.is_empty() { li.alarm { b { "No results" } " are in these records." } }
            @if incomplete > 0 {
                li.alarm {
                    b { (counted(incomplete, "incomplete run")) } ": cut short, or without a device that was named."
                }
            }
            @if doubtful > 0 {
                li {
                    b { (counted(doubtful, "figure")) }
                    " cannot stand for a device here: a cache may have served it, its times still drifted, "
                    "or it is above the ceiling."
                }
            }
            @if left_out > 0 {
                li.alarm {
                    b { (left_out) " of " (view.digest.figures.len()) }
                    " figures are left out, to keep this page small. Report on fewer records, or write a CSV."
                }
            }
        }
        @if !panels.is_empty() {
            h2 { "Each device at its best" }
            p.lead {
                "Under each bar: what ran, how far its samples spread (IQR), whether its answer was right, "
                "and its record."
            }
            (bars::key(leaders()))
            div.cards.narrow { @for it in &panels { (panel(it)) } }
        }
        @if !quoted.is_empty() {
            p.credits {
                "Hatched bars are other tools’ figures, which crossflop neither timed nor checked. Their sizes, "
                "clocks and statistics differ, so take small gaps lightly. Credit: "
                (first_few(quoted.iter().map(|(source, credit)| format!("[{}] {credit}", source + 1)), 40)) "."
            }
        }
    }
}

//! What a buyer asks first: can the figures be trusted, and which device is fastest at what.

use maud::{Markup, html};

use super::{
    bars::{self, Bars, Length},
    fleet, marks,
    numbers::{count, some},
    portability,
    problems::{champion, measure, problems},
    shown::{Shown, joined},
    view::View,
};
use crate::{
    record::Headline,
    report::digest::{Measure, Origin, Tally},
};

const MOST_PANELS: usize = 9;
const MOST_BARS: usize = 12;

fn answers(headline: &Headline, figure: Shown) -> bool {
    let is_rate = figure.measure.is_none_or(|measure| matches!(measure, Measure::Rate(_)));
    figure.is(headline.benchmark) && headline.only.is_none_or(|(axis, word)| figure.has(axis, word)) && is_rate
}

pub fn is_headline(figure: Shown) -> bool {
    figure.digest.headlines.iter().any(|headline| answers(headline, figure))
}

/// One question, with each model's answer.
pub struct Panel<'a> {
    title: String,
    why: &'static str,
    pub champions: Vec<Shown<'a>>,
}

/// The headlines that the records have. Users' own kernels come first, and other benchmarks only stand in.
pub fn panels<'a>(view: &View<'a>) -> Vec<Panel<'a>> {
    let panel = |title: String, why, mut figures: Vec<Shown<'a>>| {
        figures.retain(|it| !it.is_doubtful());
        let unit = measure(&figures)?;
        let models = view.by_model(figures.into_iter().filter(|it| it.measure.is_none_or(|its| its == unit)));
        let mut champions: Vec<_> = models.iter().filter_map(|figures| champion(figures.iter().copied())).collect();
        champions.sort_by(|a, b| b.speed().unwrap_or(0.0).total_cmp(&a.speed().unwrap_or(0.0)));
        let why = if matches!(unit, Measure::Rate(_)) { why } else { "Shorter is better." };
        Some(Panel { title, why, champions })
    };
    let of_headline =
        |it: &Headline| panel(it.title.into(), it.why, view.all().filter(|&figure| answers(it, figure)).collect());
    let headlines: Vec<_> = view.digest.headlines.iter().filter_map(of_headline).collect();
    let others = problems(view.all().filter(|it| it.case.is_own || headlines.is_empty())).into_iter();
    let others = others.filter_map(|figures| panel(figures[0].problem(), "", figures));
    let room = if headlines.is_empty() { MOST_PANELS } else { 3 };
    others.take(room).chain(headlines).collect()
}

/// Whether two of ours were taken alike, at one size or at each chip's default.
fn is_alike(a: Shown, b: Shown) -> bool {
    let is_same_size = a.is_default_size && b.is_default_size || a.sizes() == b.sizes();
    a.is_ours() && b.is_ours() && is_same_size && a.caveats() == b.caveats() && a.conditions() == b.conditions()
}

/// A CPU's figure is that of the threads that the run had, which its driver counts.
fn name(figure: Shown) -> Markup {
    let drivers = figure.digest.models[figure.model].drivers.iter();
    let threads = drivers.filter(|(api, _)| api == "cpu" && figure.is_ours()).map(|(_, driver)| driver.clone());
    html! { (figure.model_name()) " " small { (some(threads, 2)) } }
}

fn panel(Panel { title, why, champions }: &Panel) -> Markup {
    let leader = champions.iter().copied().min_by_key(|it| it.standing());
    let part =
        |it: &Shown| if !it.is_ours() { 2 } else { usize::from(!leader.is_some_and(|leader| is_alike(leader, *it))) };
    let mut shown = champions.clone();
    shown.sort_by_key(part);
    shown.truncate(MOST_BARS);
    let bars = Bars::new(&shown, Length::Figure);
    let below = |figure: Shown| {
        let how = if figure.is_ours() { figure.way() } else { figure.api.clone() };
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
            @if champions.len() > shown.len() { small { (count(champions.len() - shown.len(), "more model")) " under Benchmarks." } }
        }
    }
}

fn checks(view: &View) -> Option<Markup> {
    let ours = view.digest.figures.iter().filter(|it| !matches!(it.origin, Origin::Imported(_)));
    let sum = |part: fn(Tally) -> usize| ours.clone().map(|it| part(it.tally)).sum::<usize>();
    let (faults, total) = (sum(|it| it.wrong + it.failed), sum(Tally::total));
    let rest = [
        (sum(|it| it.wrong), "wrong"),
        (sum(|it| it.failed), "failed"),
        (sum(|it| it.unchecked), "unchecked"),
        (sum(|it| it.skipped), "skipped"),
    ];
    let rest = joined(rest.iter().filter(|(rows, _)| *rows > 0).map(|(rows, word)| format!("{rows} {word}")), ", ");
    let warned = ours.clone().filter(|it| !it.warnings.is_empty()).count();
    (total > 0).then(|| {
        html! {
            li class=[(faults > 0).then_some("alarm")] {
                b { (sum(|it| it.ok)) " of " (total) } " measurements gave an answer that was checked and right."
                @if !rest.is_empty() { " The rest: " (rest) "." }
                @if warned > 0 { " There is a warning on " (count(warned, "figure")) "." }
            }
        }
    })
}

pub fn section(view: &View) -> Markup {
    let panels = panels(view);
    let champions = || panels.iter().flat_map(|panel| panel.champions.iter().copied());
    let mut quoted: Vec<_> = champions().filter_map(|it| Some((it.source, marks::credit(it)?))).collect();
    quoted.sort();
    quoted.dedup();
    let doubtful =
        view.all().filter(|&it| it.is_doubtful() && (is_headline(it) || it.case.is_own || panels.is_empty())).count();
    let incomplete = view.digest.sources.iter().filter(|source| !source.complete).count();
    let left_out = view.digest.figures.len() - view.figures.len();
    html! {
        ul.verdicts {
            @for verdict in [checks(view), fleet::verdict(view), portability::verdict(view)].into_iter().flatten() { (verdict) }
            @if view.digest.figures.is_empty() { li.alarm { b { "No results" } " are in these records." } }
            @if incomplete > 0 { li.alarm { b { (count(incomplete, "incomplete run")) } ": cut short, or without a device that was named." } }
            @if doubtful > 0 {
                li {
                    b { (count(doubtful, "figure")) }
                    " cannot stand for a device here: a cache may have served it, its times still drifted, or it is above the ceiling."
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
            p.lead { "Under each bar: what ran, how far its samples spread (IQR), whether its answer was right, and its record." }
            (bars::key(champions()))
            div.cards.narrow { @for it in &panels { (panel(it)) } }
        }
        @if !quoted.is_empty() {
            p.credits {
                "Hatched bars are other tools’ figures, which crossflop neither timed nor checked. Their sizes, clocks and "
                "statistics differ, so take small gaps lightly. Credit: "
                (some(quoted.iter().map(|(source, credit)| format!("[{}] {credit}", source + 1)), 40)) "."
            }
        }
    }
}

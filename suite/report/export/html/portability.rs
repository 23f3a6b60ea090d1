//! How well the portable kernels do across platforms.
//!
//! Performance portability is Pennycook, Sewall and Lee's: the harmonic mean of a kernel's efficiencies over platforms.

use itertools::Itertools;
use maud::{Markup, html};

use super::{Axis, FigureRef, Frame, TierComparison, View, bars, controls, marks, plot::swatch, problems};
use crate::{
    report::words::{counted, first_few, share},
    statistics::{grouped, harmonic_mean, median, range, sorted_by_score},
};

const MOST_CURVES: usize = 6;

/// What a figure is held against.
#[derive(Clone, Copy, PartialEq)]
enum Basis {
    /// The best figure on the same model: application efficiency.
    Best,
    /// The chip's theoretical rate: architectural efficiency.
    Ceiling,
}

/// A portable figure's efficiency, which is zero if the kernel was skipped, is wrong or failed.
struct Rating<'a> {
    figure: FigureRef<'a>,
    efficiency: f64,
    /// The best figure, where that is the basis.
    best: Option<FigureRef<'a>>,
}

/// The portable kernel of one problem.
struct Kernel<'a> {
    name: String,
    /// Its rating on each platform, or why it has none.
    ratings: Vec<Result<Rating<'a>, &'static str>>,
    /// The platforms on which it is rated, from the most efficient to the least.
    cascade: Vec<(usize, f64)>,
    portability: f64,
}

struct Efficiencies<'a> {
    /// A platform is a model under one API, and one of its figures stands for it.
    platforms: Vec<FigureRef<'a>>,
    /// The kernels that have a rated figure on some platform, and the others.
    kernels: Vec<Kernel<'a>>,
    unrated: Vec<Kernel<'a>>,
}

fn rate<'a>(comparisons: &[TierComparison<'a>], platform: FigureRef, basis: Basis) -> Result<Rating<'a>, &'static str> {
    let entry = |comparison: &TierComparison<'a>| {
        let here =
            comparison.portable.iter().copied().filter(|it| it.model == platform.model && it.api == platform.api);
        Some((problems::fastest_or_fault(here)?, comparison.reference.filter(|_| basis == Basis::Best)))
    };
    let rank = |(figure, best): &(FigureRef, Option<FigureRef>)| {
        (figure.drawbacks(), best.is_none(), std::cmp::Reverse(figure.case.extent()))
    };
    let (figure, best) = comparisons.iter().filter_map(entry).min_by_key(rank).ok_or("not run")?;
    let efficiency = match (figure.speed(), basis) {
        (None, _) => 0.0,
        (Some(speed), Basis::Best) => speed / best.and_then(|best| best.speed()).ok_or("no reference")?,
        (Some(speed), Basis::Ceiling) => speed / figure.ceiling.ok_or("no ceiling")?,
    };
    // A figure above the ceiling was not bound by it.
    if efficiency > 1.0 { Err("above the ceiling") } else { Ok(Rating { figure, efficiency, best }) }
}

impl<'a> Efficiencies<'a> {
    fn new(view: &View<'a>, basis: Basis) -> Self {
        let models = problems::by_model(view.ours().filter(|it| it.is_platform()));
        let comparisons = models.iter().flat_map(|figures| TierComparison::all(figures));
        let comparisons = comparisons.filter(|it| !it.portable.is_empty()).collect_vec();
        let portable = comparisons.iter().flat_map(|it| it.portable.clone());
        let platforms = portable.unique_by(|it| (it.model, &it.figure.api)).collect_vec();
        let kernel = |comparisons: Vec<TierComparison<'a>>| {
            let ratings = platforms.iter().map(|&platform| rate(&comparisons, platform, basis)).collect_vec();
            let rated = ratings.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref().ok()?.efficiency)));
            let cascade = sorted_by_score(rated, |(_, efficiency)| -efficiency);
            let portability = harmonic_mean(cascade.iter().map(|it| it.1)).unwrap_or(0.0);
            Kernel { name: comparisons[0].figures[0].problem(), ratings, cascade, portability }
        };
        let problems = grouped(comparisons, |it| (it.figures[0].case.benchmark_id(), it.figures[0].problem()));
        let all = problems.into_iter().map(kernel);
        let (kernels, unrated) = all.partition(|it| it.ratings.iter().flatten().any(|it| it.figure.value.is_some()));
        Self { platforms, kernels, unrated }
    }
}

/// Names the platforms A, B and so on, and then A2, B2.
fn letter(platform: usize) -> String {
    let (letter, round) = (char::from(b'A' + (platform % 26) as u8), platform / 26);
    if round == 0 { letter.into() } else { format!("{letter}{}", round + 1) }
}

/// The best kernel, the worst, and those nearest to even steps between them, whose curves can be told apart.
fn chosen<'a>(kernels: &'a [Kernel]) -> Vec<&'a Kernel<'a>> {
    let [worst, best] = range(kernels.iter().map(|it| it.portability)).unwrap_or_default();
    let mut rest = kernels.iter().collect_vec();
    let nearest = |step: usize| {
        let aim = worst + (best - worst) * step as f64 / (MOST_CURVES - 1) as f64;
        let at = rest.iter().map(|it| (it.portability - aim).abs()).position_min_by(f64::total_cmp)?;
        Some(rest.remove(at))
    };
    sorted_by_score((0..MOST_CURVES).filter_map(nearest), |it| -it.portability)
}

fn curve(frame: &Frame, Kernel { name, cascade, .. }: &Kernel, names: &[String]) -> Markup {
    let mean = |count| harmonic_mean(cascade.iter().take(count).map(|it| it.1)).unwrap_or(0.0);
    let points = (1_u32..).map(f64::from).zip(cascade);
    html! {
        (frame.line("curve dashed", (1..=cascade.len()).map(|count| [count as f64, mean(count)])))
        (frame.line("curve", points.clone().map(|(x, &(_, efficiency))| [x, efficiency])))
        @for (x, &(platform, efficiency)) in points {
            circle cx=(frame.x(x)) cy=(frame.y(efficiency)) r=(if names.len() > 24 { 2 } else { 4 }) {
                title { (name) " on " (names[platform]) ": " (share(efficiency)) }
            }
        }
    }
}

/// Plots how each kernel's efficiency and portability fall as platforms are added, the best first.
fn cascade_plot(table: &Efficiencies) -> Markup {
    let names: Vec<_> = table.platforms.iter().map(|it| format!("{} · {}", it.model_name(), it.api)).collect();
    let kernels = chosen(&table.kernels);
    let count = table.platforms.len();
    let mut x = Axis::bare(0.6, count as f64 + 0.4, "platforms, from each kernel’s best to its worst");
    x.ticks = (1..=count).step_by(count.div_ceil(12).max(1)).map(|at| (at as f64, at.to_string())).collect();
    let frame = Frame { x, y: Axis::linear(0.0, 1.0, "efficiency (solid), and portability so far (dashed)", share) };
    let curves = html! {
        @for (at, kernel) in kernels.iter().enumerate() { g class={ "s" (at) } { (curve(&frame, kernel, &names)) } }
    };
    html! {
        figure.card.split.cascade {
            div { (frame.draw("Cascade plot", curves)) }
            div {
                @for (at, Kernel { name, cascade, portability, .. }) in kernels.iter().enumerate() {
                    div.row {
                        span.label {
                            (swatch(at)) (name) " "
                            @for (platform, _) in cascade { kbd title=(names[*platform]) { (letter(*platform)) } " " }
                            @if cascade.len() < count { small.warn { "only " (cascade.len()) " of " (count) } }
                        }
                        (bars::share_bar(&format!("s{at}"), *portability))
                    }
                }
                small.credit {
                    "Bars are performance portability, and letters the platforms in the order of the curve."
                    @if kernels.len() < table.kernels.len() {
                        " These span the " (table.kernels.len()) " kernels from the best to the worst. "
                        "The median of all is "
                        (share(median(table.kernels.iter().map(|it| it.portability)).unwrap_or(0.0))) "."
                    }
                }
                ul.legend {
                    @for (at, name) in names.iter().enumerate() { li { kbd { (letter(at)) } " " (name) } }
                }
            }
        }
    }
}

fn cell(&Rating { figure, efficiency, best }: &Rating) -> Markup {
    let tooltip = [figure].into_iter().chain(best).map(marks::tooltip).join("\n\nagainst ");
    html! {
        td.heat data-v=(controls::order(Some(efficiency))) style=(format!("--loss:{:.2}", 1.0 - efficiency)) {
            b title=(tooltip) { (share(efficiency)) } (marks::caveats(figure)) " " (marks::marks(figure))
        }
    }
}

fn line(Kernel { name, ratings, cascade, portability }: &Kernel) -> Markup {
    let (known, all) = (cascade.len(), ratings.len());
    html! {
        tr data-f=(controls::model_keys(None, "", name)) {
            th scope="row" { (name) }
            td data-v=(controls::order(Some(*portability))) {
                b { (share(*portability)) } " "
                @if known < all { small.warn { "on only " (known) " of " (all) } } @else { small { "on all " (all) } }
            }
            @for rating in ratings {
                (rating.as_ref().map_or_else(|why| html! { td.none data-v="" { (why) } }, cell))
            }
        }
    }
}

fn efficiency_table(Efficiencies { platforms, kernels, unrated }: &Efficiencies) -> Markup {
    let headings = html! {
        th { "Kernel" } th { "Portability" }
        @for (at, it) in platforms.iter().enumerate() {
            th { (letter(at)) " · " (it.api) small { (it.model_name()) } }
        }
    };
    let names = first_few(unrated.iter().map(|it| &it.name), 60);
    html! {
        details.holder.inner {
            summary { "Efficiency of " (counted(kernels.len(), "kernel")) " on " (counted(platforms.len(), "platform")) }
            (controls::sortable(headings, kernels.iter().map(line)))
            @if !unrated.is_empty() { p.credits { "With nothing to be held against on any platform: " (names) "." } }
        }
    }
}

pub fn section(view: &View) -> Option<Markup> {
    let bases = [
        (Basis::Best, "Application", "the best figure of any tier and API, on the same model at the same size"),
        (Basis::Ceiling, "Architectural", "the chip’s theoretical bandwidth or arithmetic rate"),
    ];
    let tables = bases.map(|(basis, title, against)| (Efficiencies::new(view, basis), title, against));
    let tables = tables.iter().filter(|(table, ..)| !table.kernels.is_empty()).collect_vec();
    Some(html! {
        p.lead {
            "Pennycook’s measure is the harmonic mean of a kernel’s efficiency over a set of platforms, and zero if it "
            "fails or is skipped on one. A platform here is a model under an API. One that has no reference or did not "
            "run the kernel is not counted as 100%: it is left out, and the figure says so."
            @if tables.first()?.0.platforms.iter().map(|platform| platform.model).all_equal() {
                " " b { "All these platforms are one model" }
                ", so they show portability across APIs, and not across vendors."
            }
        }
        @for (at, (table, title, against)) in tables.into_iter().enumerate() {
            details open[at == 0] {
                summary { b { (title) " efficiency" } " " span { "against " (against) } }
                (cascade_plot(table)) (efficiency_table(table))
            }
        }
    })
}

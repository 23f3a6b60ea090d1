//! How well the portable kernels do across platforms.

use maud::{Markup, html};

use super::{Axis, Basis, Efficiencies, Frame, Kernel, Outcome, View, bars, filters, marks, plot::swatch};
use crate::{
    report::words::{counted, first_few, share},
    statistics::{grouped, harmonic_mean, median, range},
};

const MOST_CURVES: usize = 6;

/// Names the platforms A, B and so on, and then A2, B2.
fn letter(platform: usize) -> String {
    let (letter, round) = (char::from(b'A' + (platform % 26) as u8), platform / 26);
    if round == 0 { letter.into() } else { format!("{letter}{}", round + 1) }
}

/// The best kernel, the worst, and those nearest to even steps between them, whose curves can be told apart.
fn chosen<'a>(table: &'a Efficiencies) -> Vec<&'a Kernel<'a>> {
    let mut rest: Vec<_> = table.kernels.iter().map(|kernel| (kernel.portability(), kernel)).collect();
    let [worst, best] = range(rest.iter().map(|it| it.0)).unwrap_or_default();
    let nearest = |step: usize| {
        let aim = worst + (best - worst) * step as f64 / (MOST_CURVES - 1) as f64;
        let at = (0..rest.len()).min_by(|&a, &b| (rest[a].0 - aim).abs().total_cmp(&(rest[b].0 - aim).abs()))?;
        Some(rest.remove(at))
    };
    let mut chosen: Vec<_> = (0..MOST_CURVES).filter_map(nearest).collect();
    chosen.sort_by(|a, b| b.0.total_cmp(&a.0));
    chosen.into_iter().map(|it| it.1).collect()
}

fn curve(frame: &Frame, kernel: &Kernel, names: &[String]) -> Markup {
    let cascade = kernel.cascade();
    let efficiencies: Vec<_> = cascade.iter().map(|it| it.1).collect();
    let means =
        (1..=cascade.len()).map(|count| [count as f64, harmonic_mean(efficiencies[..count].to_vec()).unwrap_or(0.0)]);
    html! {
        (frame.line("curve dashed", means))
        (frame.line("curve", efficiencies.iter().enumerate().map(|(at, efficiency)| [at as f64 + 1.0, *efficiency])))
        @for (at, &(platform, efficiency)) in cascade.iter().enumerate() {
            circle cx=(frame.x(at as f64 + 1.0)) cy=(frame.y(efficiency)) r=(if names.len() > 24 { 2 } else { 4 }) {
                title { (kernel.name) " on " (names[platform]) ": " (share(efficiency)) }
            }
        }
    }
}

/// Plots how each kernel's efficiency and portability fall as platforms are added, the best first.
fn cascade_plot(table: &Efficiencies) -> Markup {
    let names: Vec<_> = table.platforms.iter().map(|it| format!("{} · {}", it.model_name(), it.api)).collect();
    let (kernels, count) = (chosen(table), table.platforms.len());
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
                @for (at, kernel) in kernels.iter().enumerate() {
                    @let cascade = kernel.cascade();
                    div.row {
                        span.label {
                            (swatch(at)) (kernel.name) " "
                            @for (platform, _) in &cascade { kbd title=(names[*platform]) { (letter(*platform)) } " " }
                            @if cascade.len() < count { small.warn { "only " (cascade.len()) " of " (count) } }
                        }
                        span.amount { b { (share(kernel.portability())) } }
                        (bars::bar(&format!("s{at}"), kernel.portability(), None))
                    }
                }
                small.credit {
                    "Bars are performance portability, and letters the platforms in the order of the curve."
                    @if kernels.len() < table.kernels.len() {
                        " These span the " (table.kernels.len()) " kernels from the best to the worst. The median of all is "
                        (share(median(table.kernels.iter().map(Kernel::portability)).unwrap_or(0.0))) "."
                    }
                }
                ul.legend { @for (at, name) in names.iter().enumerate() { li { kbd { (letter(at)) } " " (name) } } }
            }
        }
    }
}

fn cell(outcome: Outcome, basis: Basis) -> Markup {
    let order = outcome.efficiency().map(|it| format!("{it:.4}")).unwrap_or_default();
    html! {
        @match outcome {
            Outcome::Rated(figure, efficiency, best) => td.heat data-v=(order) style={ "--loss:" (format!("{:.2}", 1.0 - efficiency)) } {
                b title={ (marks::tooltip(figure)) @if let Some(best) = best { "\n\nagainst " (marks::tooltip(best)) } } { (share(efficiency)) }
                (marks::caveats(figure)) " " (marks::marks(figure))
            },
            Outcome::Unsupported(figure) => td.heat data-v=(order) style="--loss:1" { b { "0%" } " " (marks::marks(figure)) },
            Outcome::Unrated(figure) => td.none data-v="" {
                @if basis == Basis::Best { "no reference" } @else if figure.ceiling.is_some() { "above the ceiling" } @else { "no ceiling" }
            },
            Outcome::NotRun => td.none data-v="" { "not run" },
        }
    }
}

fn line(kernel: &Kernel, basis: Basis) -> Markup {
    let (known, all, portability) = (kernel.cascade().len(), kernel.outcomes.len(), kernel.portability());
    html! {
        "\n" tr data-f=(filters::model_keys(None, "", &kernel.name)) {
            th scope="row" { (kernel.name) }
            td data-v=(format!("{portability:.4}")) {
                b { (share(portability)) } " "
                @if known < all { small.warn { "on only " (known) " of " (all) } } @else { small { "on all " (all) } }
            }
            @for &outcome in &kernel.outcomes { (cell(outcome, basis)) }
        }
    }
}

fn efficiency_table(table: &Efficiencies) -> Markup {
    html! {
        details.holder.inner {
            summary { "Efficiency of " (counted(table.kernels.len(), "kernel")) " on " (counted(table.platforms.len(), "platform")) }
            div.scroll {
                table.sortable {
                    thead { tr {
                        th { "Kernel" } th { "Portability" }
                        @for (at, platform) in table.platforms.iter().enumerate() {
                            th { (letter(at)) " · " (platform.api) small { (platform.model_name()) } }
                        }
                    } }
                    tbody { @for kernel in &table.kernels { (line(kernel, table.basis)) } }
                }
            }
            @if !table.unrated.is_empty() {
                p.credits { "With nothing to be held against on any platform: " (first_few(&table.unrated, 60)) "." }
            }
        }
    }
}

pub fn section(view: &View) -> Option<Markup> {
    let tables = [Basis::Best, Basis::Ceiling].map(|basis| Efficiencies::new(view, basis));
    let tables: Vec<_> = tables.iter().filter(|it| !it.kernels.is_empty()).collect();
    let models = grouped(&tables.first()?.platforms, |platform| platform.model).len();
    Some(html! {
        p.lead {
            "Pennycook’s measure is the harmonic mean of a kernel’s efficiency over a set of platforms, and zero if it fails "
            "or is skipped on one. A platform here is a model under an API. One that has no reference or did not run the "
            "kernel is not counted as 100%: it is left out, and the figure says so."
            @if models == 1 { " " b { "All these platforms are one model" } ", so they show portability across APIs, and not across vendors." }
        }
        @for (at, table) in tables.into_iter().enumerate() {
            @let (title, against) = match table.basis {
                Basis::Best => ("Application", "the best figure of any tier and API, on the same model at the same size"),
                Basis::Ceiling => ("Architectural", "the chip’s theoretical bandwidth or arithmetic rate"),
            };
            details open[at == 0] {
                summary { b { (title) " efficiency" } " " span { "against " (against) } }
                (cascade_plot(table)) (efficiency_table(table))
            }
        }
    })
}

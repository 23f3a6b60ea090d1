//! The cascade plot: how a kernel's efficiency and its portability fall as platforms are added, the best first.

use maud::{Markup, html};

use super::metric::{Efficiencies, Kernel};
use crate::{
    report::export::html::{
        bars,
        numbers::share,
        plot::{Axis, Frame, swatch},
    },
    statistics::{harmonic_mean, median, range},
};

const MOST_CURVES: usize = 6;

/// Names the platforms A, B and so on, and then A2, B2.
pub fn letter(platform: usize) -> String {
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

fn curve(frame: &Frame, table: &Efficiencies, kernel: &Kernel, names: &[String]) -> Markup {
    let cascade = kernel.cascade();
    let efficiencies: Vec<_> = cascade.iter().map(|it| it.1).collect();
    let means =
        (1..=cascade.len()).map(|count| [count as f64, harmonic_mean(efficiencies[..count].to_vec()).unwrap_or(0.0)]);
    html! {
        (frame.line("curve dashed", means))
        (frame.line("curve", efficiencies.iter().enumerate().map(|(at, efficiency)| [at as f64 + 1.0, *efficiency])))
        @for (at, &(platform, efficiency)) in cascade.iter().enumerate() {
            circle cx=(frame.x(at as f64 + 1.0)) cy=(frame.y(efficiency)) r=(if table.platforms.len() > 24 { 2 } else { 4 }) {
                title { (kernel.name) " on " (names[platform]) ": " (share(efficiency)) }
            }
        }
    }
}

/// Draws the plot with its legend. `names` has one for each platform.
pub fn figure(table: &Efficiencies, names: &[String]) -> Markup {
    let (kernels, count) = (chosen(table), table.platforms.len());
    let mut x = Axis::bare(0.6, count as f64 + 0.4, "platforms, from each kernel’s best to its worst");
    x.ticks = (1..=count).step_by(count.div_ceil(12).max(1)).map(|at| (at as f64, at.to_string())).collect();
    let frame = Frame { x, y: Axis::linear(0.0, 1.0, "efficiency (solid), and portability so far (dashed)", share) };
    let curves = html! {
        @for (at, kernel) in kernels.iter().enumerate() { g class={ "s" (at) } { (curve(&frame, table, kernel, names)) } }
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

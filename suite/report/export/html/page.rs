//! Puts the sections together into a page that stays within a size.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{
    View, bars, benchmarks, controls, figures, fleet, layers, marks, portability, roofline, samples, sources, summary,
    sweeps, tiers, tokens, transfers,
};
use crate::report::{export::digest::Digest, words::is_unprintable};

const MOST_BYTES: usize = 9_000_000;
const MOST_FIGURES: usize = 6000;

/// Whatever a record says, the browser fetches nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

/// A section's id, its name in the list of contents, its title, its body, and the command that the footer suggests if
/// it is empty. One with no command is then left out in silence.
type Section = (&'static str, &'static str, &'static str, fn(&View) -> Option<Markup>, Option<&'static str>);

const WITH_TWO_TIERS: &str = "crossflop run, with the portable tier and another";

const SECTIONS: [Section; 13] = [
    ("fleet", "Nodes", "Cards and nodes", fleet::section, None),
    ("benchmarks", "Benchmarks", "Devices side by side", benchmarks::section, None),
    ("tiers", "Tiers", "Portable, tuned and library", tiers::section, Some("crossflop run")),
    ("layers", "Layers", "Layers of a language model", layers::section, Some("crossflop run ml")),
    ("tokens", "Time a token", "The least time a token", tokens::section, Some("crossflop run ml")),
    ("portability", "Portability", "Performance portability", portability::section, Some(WITH_TWO_TIERS)),
    ("roofline", "Roofline", "Roofline", roofline::section, Some("crossflop run bandwidth fma algorithms")),
    ("sweeps", "Sweeps", "Size sweeps", sweeps::section, Some("crossflop run triad -a n=2^16..2^28:x4")),
    ("transfers", "Transfers", "Transfer matrix", transfers::section, Some("crossflop transfer")),
    ("energy", "Energy", "Work per joule", benchmarks::energy, Some("crossflop run triad gemm, on an NVIDIA card")),
    ("samples", "Samples", "Sample distributions", samples::section, None),
    ("figures", "All figures", "All figures", figures::section, None),
    ("sources", "Sources", "Sources", sources::section, None),
];

fn page(view: &View) -> Markup {
    let (mut present, mut absent) = (Vec::new(), Vec::new());
    for (id, name, title, body, command) in SECTIONS {
        match body(view) {
            Some(body) => present.push((id, name, title, body)),
            None => absent.extend(command.map(|command| (title, command))),
        }
    }
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { "crossflop report" }
                style { (PreEscaped(concat!(include_str!("page.css"), include_str!("charts.css")))) }
            }
            body {
                (bars::patterns())
                header {
                    h1 { "crossflop report" }
                    p { (sources::provenance(view)) }
                    nav aria-label="Contents" { @for (id, name, ..) in &present { a href={ "#" (id) } { (name) } } }
                }
                main {
                    section #summary { (summary::section(view)) }
                    (controls::form(view))
                    @for (id, _, title, body) in present {
                        "\n" section id=(id) { h2 { (title) } (body) }
                    }
                }
                footer {
                    (marks::legend())
                    @if !absent.is_empty() {
                        h3 { "Not in these records" }
                        dl { @for (title, command) in absent { dt { (title) } dd { "comes from " code { (command) } } } }
                    }
                }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
        "\n"
    }
}

/// The same digest gives the same bytes. If not all its figures fit in 10 MB, the page says how many are left out.
pub fn html(digest: &Digest) -> String {
    let mut room = MOST_FIGURES;
    loop {
        let view = View::new(digest, room);
        let text = page(&view).into_string().replace(|c| is_unprintable(c) && c != '\n', "\u{fffd}");
        if text.len() <= MOST_BYTES || view.figures.is_empty() {
            return text;
        }
        room = (0.9 * view.figures.len() as f64 * MOST_BYTES as f64 / text.len() as f64) as usize;
    }
}

//! Puts the sections together into a page that stays within a size.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{
    View, bars, benchmarks, figures, filters, fleet, marks, portability, roofline, samples, sources, summary, sweeps,
    tiers, transfers,
};
use crate::report::{export::digest::Digest, words::is_unprintable};

const MOST_BYTES: usize = 9_000_000;
const MOST_FIGURES: usize = 6000;

/// Whatever a record says, the browser fetches nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

struct Section {
    id: &'static str,
    /// The section's name in the list of contents.
    name: &'static str,
    title: &'static str,
    body: fn(&View) -> Option<Markup>,
}

const SECTIONS: [Section; 11] = [
    Section { id: "fleet", name: "Nodes", title: "Cards and nodes", body: fleet::section },
    Section { id: "benchmarks", name: "Benchmarks", title: "Devices side by side", body: benchmarks::section },
    Section { id: "tiers", name: "Tiers", title: "Portable, tuned and library", body: tiers::section },
    Section { id: "portability", name: "Portability", title: "Performance portability", body: portability::section },
    Section { id: "roofline", name: "Roofline", title: "Roofline", body: roofline::section },
    Section { id: "sweeps", name: "Sweeps", title: "Size sweeps", body: sweeps::section },
    Section { id: "transfers", name: "Transfers", title: "Transfer matrix", body: transfers::section },
    Section { id: "energy", name: "Energy", title: "Work per joule", body: benchmarks::energy },
    Section { id: "samples", name: "Samples", title: "Sample distributions", body: samples::section },
    Section { id: "figures", name: "All figures", title: "All figures", body: figures::section },
    Section { id: "sources", name: "Sources", title: "Sources", body: sources::section },
];

/// The command that the footer suggests for an empty section. The other sections are left out in silence.
fn command_for(section: &Section) -> Option<&'static str> {
    Some(match section.id {
        "tiers" => "crossflop run",
        "portability" => "crossflop run, with the portable tier and another",
        "roofline" => "crossflop run bandwidth fma algorithms",
        "sweeps" => "crossflop run triad -a n=2^16..2^28:x4",
        "transfers" => "crossflop transfer",
        "energy" => "crossflop run triad gemm, on an NVIDIA card",
        _ => return None,
    })
}

fn page(view: &View) -> Markup {
    let bodies = SECTIONS.each_ref().map(|section| (section, (section.body)(view)));
    let present = || bodies.iter().filter_map(|(section, body)| Some((section, body.as_ref()?)));
    let absent = bodies.iter().filter(|(_, body)| body.is_none());
    let absent: Vec<_> = absent.filter_map(|(section, _)| Some((section.title, command_for(section)?))).collect();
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
                    nav aria-label="Contents" { @for (section, _) in present() { a href={ "#" (section.id) } { (section.name) } } }
                }
                main {
                    section #summary { (summary::section(view)) }
                    (filters::form(view))
                    @for (section, body) in present() {
                        "\n" section id=(section.id) { h2 { (section.title) } (body) }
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

//! The report as one page that needs nothing else. Its script only filters and sorts.

mod bars;
mod benchmarks;
mod energy;
mod filters;
mod fleet;
mod marks;
mod matrix;
mod numbers;
mod plot;
mod portability;
mod problems;
mod roofline;
mod samples;
mod shown;
mod sources;
mod summary;
mod sweeps;
mod table;
mod tiers;
mod view;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use view::View;

use super::digest::Digest;

const MOST_BYTES: usize = 9_000_000;
const MOST_FIGURES: usize = 6000;

/// Whatever a record says, the browser fetches nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

struct Section {
    id: &'static str,
    /// In the list of contents.
    name: &'static str,
    title: &'static str,
    /// `None` if the records have nothing for it.
    body: fn(&View) -> Option<Markup>,
    /// What would give it something. With none, it is left out in silence.
    needs: Option<&'static str>,
}

const fn section(
    [id, name, title]: [&'static str; 3],
    body: fn(&View) -> Option<Markup>,
    needs: Option<&'static str>,
) -> Section {
    Section { id, name, title, body, needs }
}

const SECTIONS: [Section; 11] = [
    section(["fleet", "Nodes", "Cards and nodes"], fleet::section, None),
    section(["benchmarks", "Benchmarks", "Devices side by side"], benchmarks::section, None),
    section(["tiers", "Tiers", "Portable, tuned and library"], tiers::section, Some("crossflop run")),
    section(
        ["portability", "Portability", "Performance portability"],
        portability::section,
        Some("crossflop run, with the portable tier and another"),
    ),
    section(["roofline", "Roofline", "Roofline"], roofline::section, Some("crossflop run bandwidth fma algorithms")),
    section(["sweeps", "Sweeps", "Size sweeps"], sweeps::section, Some("crossflop run triad -a n=2^16..2^28:x4")),
    section(["transfers", "Transfers", "Transfer matrix"], matrix::section, Some("crossflop transfer")),
    section(
        ["energy", "Energy", "Work per joule"],
        energy::section,
        Some("crossflop run triad gemm, on an NVIDIA card"),
    ),
    section(["samples", "Samples", "Sample distributions"], samples::section, None),
    section(["figures", "All figures", "All figures"], table::section, None),
    section(["sources", "Sources", "Sources"], sources::section, None),
];

fn page(view: &View) -> Markup {
    let bodies = SECTIONS.each_ref().map(|section| (section, (section.body)(view)));
    let present = || bodies.iter().filter_map(|(section, body)| Some((section, body.as_ref()?)));
    let absent = bodies.iter().filter(|(_, body)| body.is_none());
    let absent: Vec<_> = absent.filter_map(|(section, _)| Some((section.title, section.needs?))).collect();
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

/// Control characters are not allowed in HTML, and one that turns the text around would turn the figures after it.
fn is_unfit(c: char) -> bool {
    c.is_control() && c != '\n' || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The same digest gives the same bytes. If not all its figures fit in 10 MB, the page says how many are left out.
pub fn html(digest: &Digest) -> String {
    let mut room = MOST_FIGURES;
    loop {
        let view = View::new(digest, room);
        let text = page(&view).into_string().replace(is_unfit, "\u{fffd}");
        if text.len() <= MOST_BYTES || view.figures.is_empty() {
            return text;
        }
        room = (0.9 * view.figures.len() as f64 * MOST_BYTES as f64 / text.len() as f64) as usize;
    }
}

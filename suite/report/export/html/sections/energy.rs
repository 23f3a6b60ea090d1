//! The work that each kernel does for a joule.

use maud::{Markup, html};

use crate::report::export::html::{
    FigureRef, View,
    bars::{self, Length},
    marks,
    numbers::{percent, share},
    problems::{by_problem, without_sweeps},
};

/// A load that was slower than this share of its figure left the board idle in part, or throttled it.
const FULL_SPEED: f64 = 0.9;

fn remarks(figure: FigureRef) -> Markup {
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

pub fn section(view: &View) -> Option<Markup> {
    let metered = view.all().filter(|it| it.energy.is_some());
    let problems = by_problem(metered.clone());
    (!problems.is_empty()).then(|| {
        html! {
            p.lead {
                "The whole board’s energy, while the kernel runs back to back with warm caches. The host’s is not "
                "counted. Longer is better. A warning says where the kernel ran slower than it did when it was timed."
            }
            (bars::key(metered))
            div.cards { @for problem in &problems { (bars::chart(&without_sweeps(problem), Length::WorkPerJoule, remarks)) } }
        }
    })
}

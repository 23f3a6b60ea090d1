//! The cards that need a look, and how the cards of each model lie.

use itertools::Itertools;
use maud::{Markup, html};

use super::{Axis, FigureRef, Frame, View, bars, filters, marks};
use crate::{
    record::Quantity,
    report::{
        export::digest::{LEAST_CARDS, Suspect},
        words::{counted, first_few, percent, share, spelled},
    },
    statistics::grouped,
};

const MOST_SUSPECTS: usize = 1000;
const MOST_DOTS: usize = 2000;
const MOST_CHARTS: usize = 24;

/// The line of the summary that says whether any card needs a look.
pub fn verdict(view: &View) -> Option<Markup> {
    let suspects = &view.digest.suspects;
    let judged = view.digest.cards.iter().filter(|card| card.relative_speed.is_some()).count();
    let hosts = suspects.iter().map(|suspect| &suspect.host).unique().collect_vec();
    let slow = suspects.iter().filter(|suspect| !suspect.slow.is_empty()).count();
    (judged > 0 || !suspects.is_empty()).then(|| {
        html! {
            @if suspects.is_empty() {
                li { b { "No slow card" } " stands out among the " (judged) " that have others of their model to be held against." }
            } @else {
                li.alarm {
                    b { (counted(hosts.len(), "node")) " to look at" } " "
                    a href="#fleet" { (first_few(&hosts, 8)) } "."
                    @if judged > 0 { " Slow cards: " (slow) " of " (judged) "." }
                }
            }
        }
    })
}

fn name(figure: FigureRef) -> String {
    format!("{} · {}", figure.full_case(), figure.code())
}

fn troubles(view: &View, suspect: &Suspect) -> Markup {
    let lists =
        [("wrong", "bad", &suspect.wrong), ("failed", "bad", &suspect.failed), ("skipped", "warn", &suspect.skipped)];
    let benchmarks = suspect.slow.iter().map(|it| &view.digest.figures[it.figure].case.benchmark).unique();
    html! {
        @if let Some(worst) = suspect.slow.first() {
            @let figure = view.figure(worst.figure);
            p {
                b.bad { "slow" } " in " (suspect.slow.len()) " of " (counted(suspect.judged, "row")) ": "
                (first_few(benchmarks, 6)) "."
                small {
                    "Worst: " (name(figure)) ", "
                    @if let Some(measure) = figure.measure { (spelled(Quantity { measure, value: worst.value })) }
                    " where the median card has " (figure.text().unwrap_or_default()) (marks::caveats(figure)) " "
                }
                (marks::marks(figure))
            }
        }
        @for (word, class, figures) in lists {
            @if let Some(figure) = figures.first().map(|&id| view.figure(id)) {
                p {
                    b class=(class) { (word) } " in " (counted(figures.len(), "row"))
                    @if word == "skipped" { " that most cards ran" } "."
                    small {
                        (name(figure))
                        @if let Some(note) = figure.reasons.iter().find(|note| note.kind == word) { ". The first such reason: " (note.text) }
                    }
                }
            }
        }
        @if !suspect.incomplete.is_empty() {
            p {
                b.warn { "incomplete" } ": the run was cut short, or a named device was absent."
                small { (first_few(suspect.incomplete.iter().map(|&source| &view.digest.sources[source].name), 3)) }
            }
        }
    }
}

fn table(view: &View) -> Markup {
    let suspects = &view.digest.suspects;
    html! {
        div.scroll.holder {
            table.sortable {
                thead { tr { th { "Host" } th { "Chip" } th { "Speed in its worst row" } th.unsorted { "Trouble" } } }
                tbody {
                    @for suspect in suspects.iter().take(MOST_SUSPECTS) {
                        @let card = suspect.card.map(|card| &view.digest.cards[card]);
                        @let worst = suspect.slow.first().map(|it| it.share);
                        "\n" tr data-f=(filters::model_keys(card.map(|card| card.model), "", "")) {
                            th scope="row" { (suspect.host) }
                            td { @if let Some(card) = card { (card.chip) small { (view.digest.models[card.model].name) } } }
                            td data-v=[worst] { @if let Some(worst) = worst { b { (share(worst)) } (bars::bar("slow", worst, None)) } }
                            td.wide { (troubles(view, suspect)) }
                        }
                    }
                }
            }
        }
        @if suspects.len() > MOST_SUSPECTS { p { "And " (suspects.len() - MOST_SUSPECTS) " more." } }
    }
}

/// Plots a model's cards, from the slowest to the fastest.
fn chart(view: &View, mut cards: Vec<(usize, f64)>) -> Markup {
    cards.sort_by(|a, b| a.1.total_cmp(&b.1));
    let (model, slowest, fastest) = (view.digest.cards[cards[0].0].model, cards[0].1, cards[cards.len() - 1].1);
    let mut is_named = vec![false; view.digest.cards.len()];
    view.digest.suspects.iter().filter_map(|suspect| suspect.card).for_each(|card| is_named[card] = true);
    let frame = Frame {
        x: Axis::bare(-0.5, cards.len() as f64 - 0.5, "cards, from the slowest to the fastest"),
        y: Axis::linear(slowest.min(0.95), fastest.max(1.03), "speed over the median card’s", share),
    };
    let stride = cards.len().div_ceil(MOST_DOTS);
    // The cards that the table names are drawn last, so that no other dot hides them.
    let mut dots: Vec<_> =
        cards.iter().enumerate().filter(|(at, (card, _))| is_named[*card] || at % stride == 0).collect();
    dots.truncate(2 * MOST_DOTS);
    dots.sort_by_key(|(_, (card, _))| is_named[*card]);
    let dots = html! {
        @for (at, &(id, speed)) in dots {
            @let card = &view.digest.cards[id];
            circle class=(if is_named[id] { "slow" } else { "portable" }) cx=(frame.x(at as f64)) cy=(frame.y(speed)) r="3.5" {
                title { (card.host) " " (card.chip) ": " (share(speed)) }
            }
        }
    };
    html! {
        figure.card data-f=(filters::model_keys(Some(model), "", "")) {
            figcaption {
                b { (view.digest.models[model].name) } " "
                small { (counted(cards.len(), "card")) ", which span " (percent(fastest - slowest)) }
            }
            (frame.draw("The speed of each card", dots))
            small { "Each dot is a card’s geometric mean over its steady rows. Those that the table names are red." }
        }
    }
}

pub fn section(view: &View) -> Option<Markup> {
    verdict(view)?;
    let cards = &view.digest.cards;
    let speeds = cards.iter().enumerate().filter_map(|(id, card)| Some((id, card.relative_speed?)));
    html! {
        p.lead {
            "Where " (LEAST_CARDS) " or more cards of a model ran a row, each is held against the median one. A card is slow "
            "if it is far outside their scatter and takes over 5% longer. Rows that the host times vary more: "
            "there it must take half as long again, twice."
        }
        @if !view.digest.suspects.is_empty() { (table(view)) }
        div.cards { @for model in grouped(speeds, |(id, _)| cards[*id].model).into_iter().take(MOST_CHARTS) { (chart(view, model)) } }
    }
    .into()
}

//! The cards that need a look, and how the cards of each model lie.

use maud::{Markup, html};

use super::{
    bars::bar,
    filters::broad,
    marks,
    numbers::{count, percent, quantity, share, some},
    plot::{Axis, Frame},
    problems::grouped,
    shown::Shown,
    view::View,
};
use crate::report::digest::{Card, LEAST_CARDS, Suspect};

const MOST_SUSPECTS: usize = 1000;
const MOST_DOTS: usize = 2000;
const MOST_CHARTS: usize = 24;

fn card<'a>(view: &View<'a>, suspect: &Suspect) -> Option<&'a Card> {
    suspect.card.map(|card| &view.digest.cards[card])
}

pub fn verdict(view: &View) -> Option<Markup> {
    let suspects = &view.digest.suspects;
    let judged = view.digest.cards.iter().filter(|card| card.pace.is_some()).count();
    let hosts = grouped(suspects, |suspect| suspect.host.clone());
    let slow = suspects.iter().filter(|suspect| !suspect.slow.is_empty()).count();
    (judged > 0 || !suspects.is_empty()).then(|| {
        html! {
            @if suspects.is_empty() {
                li { b { "No slow card" } " stands out among the " (judged) " that have others of their model to be held against." }
            } @else {
                li.alarm {
                    b { (count(hosts.len(), "node")) " to look at" } " "
                    a href="#fleet" { (some(hosts.iter().map(|same| same[0].host.clone()), 8)) } "."
                    @if judged > 0 { " Slow cards: " (slow) " of " (judged) "." }
                }
            }
        }
    })
}

fn name(figure: Shown) -> String {
    format!("{} · {}", figure.full_case(), figure.way())
}

fn troubles(view: &View, suspect: &Suspect) -> Markup {
    let lists =
        [("wrong", "bad", &suspect.wrong), ("failed", "bad", &suspect.failed), ("skipped", "warn", &suspect.skipped)];
    let benchmarks = grouped(suspect.slow.iter().map(|it| view.figure(it.figure)), |it| it.case.benchmark.clone());
    html! {
        @if let Some(worst) = suspect.slow.first() {
            @let figure = view.figure(worst.figure);
            p {
                b.bad { "slow" } " in " (suspect.slow.len()) " of " (count(suspect.judged, "row")) ": "
                (some(benchmarks.iter().map(|same| same[0].case.benchmark.clone()), 6)) "."
                small {
                    "Worst: " (name(figure)) ", "
                    @if let Some(measure) = figure.measure { (quantity(measure, worst.value)) }
                    " where the median card has " (figure.text().unwrap_or_default()) (marks::caveats(figure)) " "
                }
                (marks::marks(figure))
            }
        }
        @for (word, class, figures) in lists {
            @if let Some(figure) = figures.first().map(|&id| view.figure(id)) {
                p {
                    b class=(class) { (word) } " in " (count(figures.len(), "row"))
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
                small { (some(suspect.incomplete.iter().map(|&source| view.digest.sources[source].name.clone()), 3)) }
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
                        @let card = card(view, suspect);
                        @let worst = suspect.slow.first().map(|it| it.share);
                        "\n" tr data-f=(broad(card.map(|card| card.model), "", "")) {
                            th scope="row" { (suspect.host) }
                            td { @if let Some(card) = card { (card.chip) small { (view.digest.models[card.model].name) } } }
                            td data-v=[worst] { @if let Some(worst) = worst { b { (share(worst)) } (bar("slow", worst, None)) } }
                            td.wide { (troubles(view, suspect)) }
                        }
                    }
                }
            }
        }
        @if suspects.len() > MOST_SUSPECTS { p { "And " (suspects.len() - MOST_SUSPECTS) " more." } }
    }
}

/// A model's cards, from the slowest to the fastest.
fn chart(view: &View, mut cards: Vec<(usize, f64)>) -> Markup {
    cards.sort_by(|a, b| a.1.total_cmp(&b.1));
    let (model, slowest, fastest) = (view.digest.cards[cards[0].0].model, cards[0].1, cards[cards.len() - 1].1);
    let mut is_named = vec![false; view.digest.cards.len()];
    view.digest.suspects.iter().filter_map(|suspect| suspect.card).for_each(|card| is_named[card] = true);
    let frame = Frame::new(
        Axis::bare(-0.5, cards.len() as f64 - 0.5, "cards, from the slowest to the fastest"),
        Axis::linear(slowest.min(0.95), fastest.max(1.03), "speed over the median card’s", share),
    );
    let stride = cards.len().div_ceil(MOST_DOTS);
    // The named ones go on top.
    let mut dots: Vec<_> =
        cards.iter().enumerate().filter(|(at, (card, _))| is_named[*card] || at % stride == 0).collect();
    dots.truncate(2 * MOST_DOTS);
    dots.sort_by_key(|(_, (card, _))| is_named[*card]);
    let dots = html! {
        @for (at, &(id, pace)) in dots {
            @let card = &view.digest.cards[id];
            circle class=(if is_named[id] { "slow" } else { "portable" }) cx=(frame.x(at as f64)) cy=(frame.y(pace)) r="3.5" {
                title { (card.host) " " (card.chip) ": " (share(pace)) }
            }
        }
    };
    html! {
        figure.card data-f=(broad(Some(model), "", "")) {
            figcaption {
                b { (view.digest.models[model].name) } " "
                small { (count(cards.len(), "card")) ", which span " (percent(fastest - slowest)) }
            }
            (frame.draw("The speed of each card", dots))
            small { "Each dot is a card’s geometric mean over its steady rows. Those that the table names are red." }
        }
    }
}

pub fn section(view: &View) -> Option<Markup> {
    verdict(view)?;
    let cards = &view.digest.cards;
    let paces = cards.iter().enumerate().filter_map(|(id, card)| Some((id, card.pace?)));
    html! {
        p.lead {
            "Where " (LEAST_CARDS) " or more cards of a model ran a row, each is held against the median one. A card is slow "
            "if it is far outside their scatter and takes over 5% longer. Rows that the host times vary more: "
            "there it must take half as long again, twice."
        }
        @if !view.digest.suspects.is_empty() { (table(view)) }
        div.cards { @for model in grouped(paces, |(id, _)| cards[*id].model).into_iter().take(MOST_CHARTS) { (chart(view, model)) } }
    }
    .into()
}

//! The cards that need a look, and how the cards of each model lie.

use std::collections::HashSet;

use itertools::Itertools;
use maud::{Markup, html};

use super::{Axis, Frame, View, bars, controls, marks};
use crate::{
    record::{Quantity, Status},
    report::{
        export::digest::{Digest, LEAST_CARDS, Suspect},
        words::{counted, first_few, percent, share, spelled},
    },
    statistics::{grouped, sorted_by_score},
};

const MOST_SUSPECTS: usize = 1000;
const MOST_DOTS: usize = 2000;
const MOST_CHARTS: usize = 24;

/// The line of the summary that says whether any card needs a look.
pub fn verdict(view: &View) -> Option<Markup> {
    let suspects = &view.digest.suspects;
    let judged = view.digest.relative_speeds.len();
    let hosts = suspects.iter().map(|suspect| &suspect.host).unique().collect_vec();
    let slow = suspects.iter().filter(|suspect| !suspect.slow.is_empty()).count();
    (judged > 0 || !suspects.is_empty()).then_some(html! {
        @if suspects.is_empty() {
            li {
                b { "No slow card" }
                " stands out among the " (judged) " that have others of their model to be held against."
            }
        } @else {
            li.alarm {
                b { (counted(hosts.len(), "node")) " to look at" } " "
                a href="#fleet" { (first_few(&hosts, 8)) } "."
                @if judged > 0 { " Slow cards: " (slow) " of " (judged) "." }
            }
        }
    })
}

fn slowness(view: &View, suspect: &Suspect) -> Option<Markup> {
    let worst = suspect.slow.first()?;
    let figure = view.figure(worst.figure);
    let benchmarks = suspect.slow.iter().map(|it| &view.digest.figures[it.figure].case.benchmark).unique();
    Some(html! {
        p {
            b.bad { "slow" } " in " (suspect.slow.len()) " of " (counted(suspect.judged, "row")) ": "
            (first_few(benchmarks, 6)) "."
            small {
                "Worst: " (figure.name()) ", " (spelled(Quantity { measure: figure.measure?, value: worst.value }))
                " where the median card has " (figure.text()?) (marks::caveats(figure)) " "
            }
            (marks::marks(figure))
        }
    })
}

fn lacked(view: &View, status: Status, figures: &[usize]) -> Option<Markup> {
    let first = view.figure(*figures.first()?);
    Some(html! {
        p {
            b class=(if status.is_fault() { "bad" } else { "warn" }) { (status.name()) }
            " in " (counted(figures.len(), "row")) @if !status.is_fault() { " that most cards ran" } "."
            small { (first.name()) ". The first such reason: " (first.reason(status)?.text) }
        }
    })
}

fn line(view: &View, suspect: &Suspect) -> Markup {
    let digest = view.digest;
    let worst = suspect.slow.first().map(|it| it.share);
    let card = suspect.card.map(|card| &digest.cards[card]);
    let lists =
        [(Status::Wrong, &suspect.wrong), (Status::Failed, &suspect.failed), (Status::Skipped, &suspect.skipped)];
    html! {
        tr data-f=(controls::model_keys(card.map(|card| card.model), "", "")) {
            th scope="row" { (suspect.host) }
            td { @if let Some(card) = card { (card.chip) small { (digest.models[card.model].name) } } }
            td data-v=[worst] { @if let Some(worst) = worst { (bars::share_bar("slow", worst)) } }
            td.wide {
                (slowness(view, suspect).unwrap_or_default())
                @for (status, figures) in lists { (lacked(view, status, figures).unwrap_or_default()) }
                @if !suspect.incomplete.is_empty() {
                    p {
                        b.warn { "incomplete" } ": the run was cut short, or a named device was absent."
                        small { (first_few(suspect.incomplete.iter().map(|&source| &digest.sources[source].name), 3)) }
                    }
                }
            }
        }
    }
}

fn chart(view: &View, cards: Vec<(usize, f64)>) -> Markup {
    let cards = sorted_by_score(cards, |(_, speed)| *speed);
    let model = view.digest.cards[cards[0].0].model;
    let (slowest, fastest) = (cards[0].1, cards[cards.len() - 1].1);
    let named: HashSet<_> = view.digest.suspects.iter().filter_map(|suspect| suspect.card).collect();
    let frame = Frame {
        x: Axis::bare(-0.5, cards.len() as f64 - 0.5, "cards, from the slowest to the fastest"),
        y: Axis::linear(slowest.min(0.95), fastest.max(1.03), "speed over the median card’s", share),
    };
    let stride = cards.len().div_ceil(MOST_DOTS);
    // The cards that the table names are drawn last, so that no other dot hides them.
    let dots = cards.iter().enumerate().map(|(at, (id, speed))| (at, *id, *speed, named.contains(id)));
    let dots = dots.filter(|&(at, .., is_named)| is_named || at % stride == 0).take(2 * MOST_DOTS);
    let dots = html! {
        @for (at, id, speed, is_named) in dots.sorted_by_key(|&(.., is_named)| is_named) {
            @let card = &view.digest.cards[id];
            circle.slow[is_named].portable[!is_named] cx=(frame.x(at as f64)) cy=(frame.y(speed)) r="3.5" {
                title { (card.host) " " (card.chip) ": " (share(speed)) }
            }
        }
    };
    html! {
        figure.card data-f=(controls::model_keys(Some(model), "", "")) {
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
    let Digest { cards, relative_speeds, suspects, .. } = view.digest;
    let models = grouped(relative_speeds.clone(), |(id, _)| cards[*id].model).into_iter().take(MOST_CHARTS);
    let headings = html! { th { "Host" } th { "Chip" } th { "Speed in its worst row" } th.unsorted { "Trouble" } };
    let lines = suspects.iter().take(MOST_SUSPECTS).map(|suspect| line(view, suspect));
    Some(html! {
        p.lead {
            "Where " (LEAST_CARDS) " or more cards of a model ran a row, each is held against the median one. "
            "A card is slow if it is far outside their scatter and takes over 5% longer. Rows that the host times "
            "vary more: there it must take half as long again, twice."
        }
        @if !suspects.is_empty() { div.holder { (controls::sortable(headings, lines)) } }
        @if suspects.len() > MOST_SUSPECTS { p { "And " (suspects.len() - MOST_SUSPECTS) " more." } }
        div.cards { @for model in models { (chart(view, model)) } }
    })
}

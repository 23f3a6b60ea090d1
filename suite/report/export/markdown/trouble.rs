//! The tables of what needs a look: faults, runs that were cut short, slow cards, warnings and skipped rows.

use std::collections::BTreeMap;

use itertools::{Itertools, chain};

use super::{document::Table, escape::escaped};
use crate::{
    record::Status,
    report::{
        export::digest::{Digest, Figure, Note, Suspect},
        words::{Scale, credit, first_few, share},
    },
};

const MOST_HOSTS: usize = 5;

fn row_name(figure: &Figure) -> String {
    escaped(&format!("{} {} ({}, {})", figure.case.label, figure.case.description(), figure.api, figure.case.variant))
}

fn model(digest: &Digest, figure: &Figure) -> String {
    let credit = figure.imported.as_ref().map(|imported| format!(" ({})", credit(imported))).unwrap_or_default();
    escaped(&format!("{}{credit}", digest.models[figure.model].name))
}

fn cards(figure: &Figure, status: Status) -> impl Iterator<Item = Option<usize>> {
    figure.readings.iter().filter(move |reading| reading.status == status).map(|reading| reading.card)
}

pub fn faults(digest: &Digest) -> Table {
    let with = |status| digest.figures.iter().filter_map(move |figure| Some((status, figure, figure.reason(status)?)));
    // One broken card fails every row, and must not crowd another card's only fault out.
    let mut seen = BTreeMap::new();
    let faults = chain(with(Status::Wrong), with(Status::Failed)).sorted_by_cached_key(|&(status, figure, _)| {
        cards(figure, status).map(|card| *seen.entry(card).and_modify(|faults| *faults += 1).or_insert(0_usize)).min()
    });
    let lines = faults.map(|(status, figure, note)| {
        let cards = cards(figure, status).flatten().sorted().dedup().map(|card| &digest.cards[card]);
        let places = first_few(cards.map(|card| escaped(&format!("{} ({})", card.host, card.chip))), MOST_HOSTS);
        vec![status.label().into(), row_name(figure), model(digest, figure), places, escaped(&note.text)]
    });
    Table::new("### Wrong or failed", &["status", "row", "model", "where", "reason"], 0..0, lines)
}

pub fn incomplete(digest: &Digest) -> Table {
    let sources = digest.sources.iter().filter(|source| !source.complete);
    let lines = sources.map(|source| vec![escaped(&source.name), escaped(&source.host), source.rows.to_string()]);
    let title = "### Incomplete runs\n\nEach was cut short, or lacked a device that was named.";
    Table::new(title, &["record", "host", "results"], 2..3, lines)
}

fn card_line(digest: &Digest, suspect: &Suspect, rest: &[String]) -> Vec<String> {
    let card = suspect.card.map(|card| &digest.cards[card]);
    let [chip, model] = card.map_or([""; 2], |card| [&card.chip, &digest.models[card.model].name]);
    [&[&suspect.host, chip, model].map(escaped), rest].concat()
}

pub fn slow_cards(digest: &Digest) -> Table {
    let lines = digest.suspects.iter().filter_map(|suspect| {
        let worst = suspect.slow.first()?;
        let figure = &digest.figures[worst.figure];
        let rows = format!("{} of {}", suspect.slow.len(), suspect.judged);
        let scale = Scale::of(figure.quantity()?);
        let rest = [rows, row_name(figure), scale.text(worst.value), scale.text(figure.value?), share(worst.share)];
        Some(card_line(digest, suspect, &rest))
    });
    let headings = ["host", "chip", "model", "slow rows", "the worst", "its figure", "the median card's", "speed"];
    Table::new("### Slow cards", &headings, 5..8, lines)
}

pub fn lacking_cards(digest: &Digest) -> Table {
    let lines = digest.suspects.iter().filter_map(|suspect| {
        let first = &digest.figures[*suspect.skipped.first()?];
        Some(card_line(digest, suspect, &[suspect.skipped.len().to_string(), row_name(first)]))
    });
    let headings = ["host", "chip", "model", "rows", "the first"];
    Table::new("### Cards that skipped what the others ran", &headings, 3..4, lines)
}

/// A folded table, in which a model's notes of one kind and cause share a line.
fn notes(digest: &Digest, title: &str, heading: &str, of: fn(&Figure) -> &[Note]) -> Table {
    let mut alike = BTreeMap::new();
    for (figure, note) in digest.figures.iter().flat_map(|figure| of(figure).iter().map(move |note| (figure, note))) {
        alike.entry((figure.model, figure.origin, &note.kind, &note.cause)).or_insert((0, figure, note)).0 += note.rows;
    }
    let lines = alike.into_values().map(|(rows, figure, note)| {
        vec![model(digest, figure), rows.to_string(), row_name(figure), escaped(&note.text)]
    });
    Table::new(title, &["model", "rows", "the first", heading], 1..2, lines).folded("")
}

pub fn warnings(digest: &Digest) -> Table {
    notes(digest, "### Warnings", "its warning", |it| &it.warnings)
}

pub fn skips(digest: &Digest) -> Table {
    notes(digest, "### Skipped", "reason", |it| it.reason(Status::Skipped).map_or(&[], std::slice::from_ref))
}

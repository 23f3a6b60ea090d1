//! The tables of what needs a look: faults, runs that were cut short, slow cards, warnings and skipped rows.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{
    document::{
        Column::{Left, Right},
        Document,
    },
    escape::escaped,
};
use crate::{
    record::Status,
    report::{
        export::digest::{Digest, Figure, Note, Suspect},
        words::{Scale, credit},
    },
};

/// Together the tables leave at least a third of the room to the figures.
const MAJOR_BYTES: usize = 12_000;
pub(super) const MINOR_BYTES: usize = 3_000;

const MOST_HOSTS: usize = 5;

fn row_name(figure: &Figure) -> String {
    escaped(&format!("{} {} ({}, {})", figure.case.label, figure.case.description(), figure.api, figure.case.variant))
}

fn model(digest: &Digest, figure: &Figure) -> String {
    let credit = figure.imported.as_ref().map(|imported| format!(" ({})", credit(imported))).unwrap_or_default();
    escaped(&format!("{}{credit}", digest.models[figure.model].name))
}

/// The cards on which a row has this status.
fn cards(digest: &Digest, figure: &Figure, status: Status) -> String {
    let cards = figure.readings.iter().filter(|reading| reading.status == status).filter_map(|reading| reading.card);
    let cards = cards.sorted().dedup().collect_vec();
    let name =
        |&card: &u32| escaped(&format!("{} ({})", digest.cards[card as usize].host, digest.cards[card as usize].chip));
    let others = (cards.len() > MOST_HOSTS).then(|| format!("and {} more", cards.len() - MOST_HOSTS));
    cards.iter().take(MOST_HOSTS).map(name).chain(others).join(", ")
}

fn reason(figure: &Figure, status: Status) -> Option<&Note> {
    figure.reasons.iter().find(|note| note.kind == status.name())
}

fn faults(document: &mut Document, digest: &Digest) {
    let with = |status| digest.figures.iter().filter_map(move |figure| Some((status, figure, reason(figure, status)?)));
    let mut faults: Vec<_> = with(Status::Wrong).chain(with(Status::Failed)).collect();
    // One broken card fails every row, and must not crowd another card's only fault out.
    let mut seen = BTreeMap::new();
    faults.sort_by_cached_key(|&(status, figure, _)| {
        let cards = figure.readings.iter().filter(|reading| reading.status == status).map(|reading| reading.card);
        cards.map(|card| *seen.entry(card).and_modify(|faults| *faults += 1).or_insert(0_usize)).min()
    });
    let line = |(status, figure, note): (Status, &Figure, &Note)| {
        let place = cards(digest, figure, status);
        [status.label().into(), row_name(figure), model(digest, figure), place, escaped(&note.text)]
    };
    let columns = ["status", "row", "model", "where", "reason"].map(Left);
    document.table("### Wrong or failed", &columns, faults.into_iter().map(line), MAJOR_BYTES);
}

fn incomplete(document: &mut Document, digest: &Digest) {
    let sources: Vec<_> = digest.sources.iter().filter(|source| !source.complete).collect();
    let lines = sources.iter().map(|source| [escaped(&source.name), escaped(&source.host), source.rows.to_string()]);
    let title = "### Incomplete runs\n\nEach was cut short, or lacked a device that was named.";
    document.table(title, &[Left("record"), Left("host"), Right("results")], lines, MINOR_BYTES);
}

fn card_cells(digest: &Digest, suspect: &Suspect) -> [String; 3] {
    let card = suspect.card.map(|card| &digest.cards[card]);
    let [chip, model] = card.map_or([""; 2], |card| [&card.chip, &digest.models[card.model].name]);
    [&suspect.host, chip, model].map(escaped)
}

fn slow_cards(document: &mut Document, digest: &Digest) {
    let slow = digest.suspects.iter().filter_map(|suspect| Some((suspect, *suspect.slow.first()?)));
    let lines = slow.sorted_by(|(_, a), (_, b)| a.share.total_cmp(&b.share)).map(|(suspect, worst)| {
        let figure = &digest.figures[worst.figure];
        let scale = figure.quantity().map(Scale::of).unwrap_or_default();
        let rest = [
            format!("{} of {}", suspect.slow.len(), suspect.judged),
            row_name(figure),
            scale.text(worst.value),
            figure.value.map(|usual| scale.text(usual)).unwrap_or_default(),
            format!("{}%", (100.0 * worst.share).floor()),
        ];
        [&card_cells(digest, suspect)[..], &rest].concat()
    });
    let (card, worst) = (["host", "chip", "model"].map(Left), [Right("slow rows"), Left("the worst")]);
    let columns = [&card[..], &worst, &["its figure", "the median card's", "speed"].map(Right)].concat();
    document.table("### Slow cards", &columns, lines, MAJOR_BYTES);
}

fn lacking_cards(document: &mut Document, digest: &Digest) {
    let lacking: Vec<_> = digest.suspects.iter().filter(|suspect| !suspect.skipped.is_empty()).collect();
    let lines = lacking.into_iter().map(|suspect| {
        let rest = [suspect.skipped.len().to_string(), row_name(&digest.figures[suspect.skipped[0]])];
        [&card_cells(digest, suspect)[..], &rest].concat()
    });
    let columns = [Left("host"), Left("chip"), Left("model"), Right("rows"), Left("the first")];
    document.table("### Cards that skipped what the others ran", &columns, lines, MINOR_BYTES);
}

/// Adds a folded table. Notes of one model that have the same `key` and cause share a line.
fn notes<'a>(
    document: &mut Document,
    digest: &Digest,
    [title, heading]: [&str; 2],
    notes: impl Iterator<Item = (&'a Figure, &'a Note)>,
    key: fn(&Note) -> &String,
) {
    let mut alike = BTreeMap::new();
    for (figure, note) in notes {
        alike.entry((figure.model, figure.origin, key(note), &note.cause)).or_insert((0, figure, note)).0 += note.rows;
    }
    let line = |(rows, figure, note): (usize, &Figure, &Note)| {
        [model(digest, figure), rows.to_string(), row_name(figure), escaped(&note.text)]
    };
    let columns = [Left("model"), Right("rows"), Left("the first"), Left(heading)];
    document.folded_table(title, &columns, alike.into_values().map(line), MINOR_BYTES);
}

pub(super) fn write(document: &mut Document, digest: &Digest) {
    faults(document, digest);
    incomplete(document, digest);
    slow_cards(document, digest);
    lacking_cards(document, digest);
    let warnings = digest.figures.iter().flat_map(|figure| figure.warnings.iter().map(move |note| (figure, note)));
    notes(document, digest, ["### Warnings", "its warning"], warnings, |note| &note.kind);
}

pub(super) fn skips(document: &mut Document, digest: &Digest) {
    let skips = digest.figures.iter().filter_map(|figure| Some((figure, reason(figure, Status::Skipped)?)));
    notes(document, digest, ["### Skipped", "reason"], skips, |note| &note.text);
}

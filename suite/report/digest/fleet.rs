//! Names the cards that need a look: slow, wrong, failed, cut short, or without rows that their like have.

use std::collections::BTreeMap;

use super::{
    Digest, Origin, median,
    pool::by_card,
    slow::{Field, LEAST_CARDS, Temper},
};
use crate::record::Status;

/// A row in which a card is slow.
#[derive(Clone, Copy, Debug)]
pub struct Shortfall {
    pub figure: usize,
    /// The card's own figure.
    pub value: f64,
    /// Its speed over the median card's.
    pub share: f64,
}

/// The lists are of the digest's figures, except `incomplete`.
#[derive(Clone, Debug, Default)]
pub struct Suspect {
    pub host: String,
    /// `None` if a run that was cut short had no device.
    pub card: Option<usize>,
    /// The worst first.
    pub slow: Vec<Shortfall>,
    /// In how many rows it was held against other cards.
    pub judged: usize,
    pub wrong: Vec<usize>,
    pub failed: Vec<usize>,
    /// Where it only ever skipped, and most cards have a figure.
    pub skipped: Vec<usize>,
    /// Its sources that were cut short.
    pub incomplete: Vec<usize>,
}

impl Suspect {
    fn is_clear(&self) -> bool {
        self.slow.is_empty()
            && [&self.wrong, &self.failed, &self.skipped, &self.incomplete].iter().all(|it| it.is_empty())
    }
}

/// What the rows of one temper say of a card.
#[derive(Clone, Default)]
struct Evidence {
    slow: Vec<Shortfall>,
    /// How many rows of records those stand on.
    witnesses: usize,
    judged: usize,
    lag: f64,
}

fn weigh(digest: &Digest) -> Vec<[Evidence; 2]> {
    let fields = digest.figures.iter().enumerate().filter_map(|(at, it)| Some((at, it.model, Field::of(it)?)));
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    fields.for_each(|(at, model, field)| alike.entry((model, field.temper)).or_default().push((at, field)));

    let mut evidence = vec![<[Evidence; 2]>::default(); digest.cards.len()];
    for ((_, temper), fields) in alike {
        let expected = median(fields.iter().map(|(_, field)| field.scatter)).unwrap_or(0.0).max(temper.scatter());
        for (figure, field) in fields {
            for entry in &field.entries {
                let of_card = &mut evidence[entry.card][temper as usize];
                of_card.judged += 1;
                of_card.lag += entry.lag;
            }
            for entry in field.slow(expected) {
                let of_card = &mut evidence[entry.card][temper as usize];
                of_card.slow.push(Shortfall { figure, value: entry.value, share: (-entry.lag).exp() });
                of_card.witnesses += entry.rows;
            }
        }
    }
    evidence
}

fn note_statuses(digest: &Digest, suspects: &mut [Suspect]) {
    for (at, figure) in digest.figures.iter().enumerate().filter(|(_, it)| !matches!(it.origin, Origin::Imported(_))) {
        let measured: Vec<_> = by_card(&figure.readings).map(|rows| rows[0].card).collect();
        let is_usual = measured.len() >= LEAST_CARDS - 1 && figure.tally.measured() > figure.tally.skipped;
        for reading in figure.readings.iter().filter(|reading| reading.value.is_none()) {
            let Some(suspect) = reading.card.map(|card| &mut suspects[card as usize]) else { continue };
            let list = match reading.status {
                Status::Wrong => &mut suspect.wrong,
                Status::Failed => &mut suspect.failed,
                Status::Skipped if is_usual && measured.binary_search(&reading.card).is_err() => &mut suspect.skipped,
                _ => continue,
            };
            if list.last() != Some(&at) {
                list.push(at);
            }
        }
    }
}

/// Gives each card its pace, and the digest its suspects.
pub(super) fn survey(digest: &mut Digest) {
    let evidence = weigh(digest);
    let mut suspects = Vec::new();
    for (at, (card, evidence)) in digest.cards.iter_mut().zip(evidence).enumerate() {
        card.pace = evidence.iter().find(|it| it.judged > 0).map(|it| (-it.lag / it.judged as f64).exp());
        let judged = evidence.iter().map(|it| it.judged).sum();
        let [mut slow, mut jittery] = evidence.clone().map(|it| it.slow);
        // A host stalls now and then, so one such row names nobody.
        if evidence[Temper::Jittery as usize].witnesses > 1 {
            slow.append(&mut jittery);
        }
        slow.sort_by(|a, b| a.share.total_cmp(&b.share));
        suspects.push(Suspect { host: card.host.clone(), card: Some(at), slow, judged, ..Suspect::default() });
    }
    note_statuses(digest, &mut suspects);
    for (at, source) in digest.sources.iter().enumerate().filter(|(_, it)| !it.complete && it.imported.is_none()) {
        source.cards.iter().for_each(|&card| suspects[card].incomplete.push(at));
        if source.cards.is_empty() {
            suspects.push(Suspect { host: source.host.clone(), incomplete: vec![at], ..Suspect::default() });
        }
    }
    suspects.retain(|suspect| !suspect.is_clear());
    let share = |suspect: &Suspect| suspect.slow.first().map_or(1.0, |worst| worst.share);
    let is_sound = |suspect: &Suspect| suspect.wrong.is_empty() && suspect.failed.is_empty();
    suspects.sort_by(|a, b| is_sound(a).cmp(&is_sound(b)).then(share(a).total_cmp(&share(b))));
    digest.suspects = suspects;
}

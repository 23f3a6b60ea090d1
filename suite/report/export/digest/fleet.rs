//! Names the cards that need a look: slow, wrong, failed, cut short, or without rows that others of their model have.

use itertools::Itertools;

use super::{
    contents::{Digest, SlowRow, Suspect},
    slow::{CardSpread, LEAST_CARDS, NoiseClass},
};
use crate::{
    record::Status,
    statistics::{grouped, median},
};

/// What the figures of one noise class say of a card.
#[derive(Clone, Default)]
struct Evidence {
    slow: Vec<SlowRow>,
    /// The number of rows of records that are behind the slow figures.
    slow_rows: usize,
    /// The number of figures in which the card was held against others, and the sum of its lags in them.
    judged: usize,
    lag: f64,
}

/// The evidence on each card, from the steady figures and from the jittery ones.
fn gather_evidence(digest: &Digest) -> Vec<[Evidence; 2]> {
    let spreads = digest.figures.iter().enumerate().filter_map(|(at, it)| Some((at, CardSpread::of(it)?)));
    let mut evidence = vec![<[Evidence; 2]>::default(); digest.cards.len()];
    for alike in grouped(spreads, |(at, spread)| (digest.figures[*at].model, spread.class)) {
        let class = alike[0].1.class;
        let expected = median(alike.iter().map(|(_, it)| it.scatter)).unwrap_or(0.0).max(class.least_scatter());
        for (figure, spread) in alike {
            let limit = spread.limit(expected);
            for card in spread.cards {
                let of_card = &mut evidence[card.index][class as usize];
                of_card.judged += 1;
                of_card.lag += card.lag;
                if card.is_slower_than(limit) {
                    of_card.slow.push(SlowRow { figure, value: card.value, share: (-card.lag).exp() });
                    of_card.slow_rows += card.rows;
                }
            }
        }
    }
    evidence
}

/// `suspects` has one for each card.
fn add_statuses(digest: &Digest, suspects: &mut [Suspect]) {
    for (at, figure) in digest.figures.iter().enumerate() {
        let measured = figure.by_card().map(|rows| rows[0].card).collect_vec();
        let is_usual = measured.len() >= LEAST_CARDS - 1 && figure.tally.measured() > figure.tally[Status::Skipped];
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

/// Gives each card its relative speed, and the digest its suspects.
pub(super) fn find_suspects(digest: &mut Digest) {
    let (evidence, mut suspects) = (gather_evidence(digest), Vec::new());
    for (at, (card, evidence)) in digest.cards.iter_mut().zip(evidence).enumerate() {
        card.relative_speed = evidence.iter().find(|it| it.judged > 0).map(|it| (-it.lag / it.judged as f64).exp());
        let judged = evidence.iter().map(|it| it.judged).sum();
        // A host stalls now and then, so one jittery row names nobody.
        let trusted = if evidence[NoiseClass::Jittery as usize].slow_rows > 1 { 2 } else { 1 };
        let slow = evidence.into_iter().take(trusted).flat_map(|it| it.slow);
        let slow = slow.sorted_by(|a, b| a.share.total_cmp(&b.share)).collect();
        suspects.push(Suspect { host: card.host.clone(), card: Some(at), slow, judged, ..Suspect::default() });
    }
    add_statuses(digest, &mut suspects);
    for (at, source) in digest.sources.iter().enumerate().filter(|(_, it)| !it.complete && it.imported.is_none()) {
        source.cards.iter().for_each(|&card| suspects[card].incomplete.push(at));
        if source.cards.is_empty() {
            suspects.push(Suspect { host: source.host.clone(), incomplete: vec![at], ..Suspect::default() });
        }
    }
    let is_sound = |it: &Suspect| it.wrong.is_empty() && it.failed.is_empty();
    suspects.retain(|it| !(is_sound(it) && it.slow.is_empty() && it.skipped.is_empty() && it.incomplete.is_empty()));
    let share = |suspect: &Suspect| suspect.slow.first().map_or(1.0, |worst| worst.share);
    suspects.sort_by(|a, b| is_sound(a).cmp(&is_sound(b)).then(share(a).total_cmp(&share(b))));
    digest.suspects = suspects;
}

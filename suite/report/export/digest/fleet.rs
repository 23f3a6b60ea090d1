//! Names the cards that need a look: slow, wrong, failed, cut short, or without rows that others of their model have.
//!
//! Speeds are taken as logarithms, so that a difference is a ratio.

use itertools::Itertools;

use super::{
    contents::{CardFigure, Digest, Suspect},
    figure::{Figure, Reading},
};
use crate::{
    record::{Concern, Quantity, RowKind, Status},
    statistics::{grouped, mean, median, median_deviation, sorted_by_score},
};

/// The odd one out can be told only among three cards or more.
pub const LEAST_CARDS: usize = 3;

/// A normal error passes this many standard deviations once in 10^9, and a fleet has up to 10^6 rows.
const DEVIATIONS: f64 = 6.0;
/// What is expected of a figure's scatter counts as much as this many cards.
const PRIOR_CARDS: f64 = 4.0;
/// Below this many seconds, a kernel's start and the clock's tick are much of its time.
const SHORT: f64 = 20e-6;
/// A figure that scatters more than this between cards is not a steady one, whatever its clock.
const MOST_STEADY_SCATTER: f64 = 0.04;
/// The least standard deviation that is expected between cards, in each noise class.
const LEAST_SCATTER: [f64; 2] = [0.008, 0.15];
/// No card is slow unless it takes this many times as long, in each noise class.
const LEAST_RATIO: [f64; 2] = [1.05, 1.5];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum NoiseClass {
    /// Reruns agree to about 1%.
    Steady,
    /// The figure is timed by the host, or very short. Reruns can differ by 30%.
    Jittery,
}

/// How the cards that ran one figure lie about their median.
struct CardSpread {
    class: NoiseClass,
    /// The standard deviation between the cards, by an estimate that slow ones do not widen.
    scatter: f64,
    cards: Vec<CardFigure>,
}

fn is_jittery(figure: &Figure) -> bool {
    // A record need not name its clock, and these always have the host's.
    let is_the_hosts = figure.api == "cpu" || matches!(figure.case.kind, Some(RowKind::Launch | RowKind::Transfer));
    let is_coarse = figure.warnings.iter().any(|warning| warning.kind == Concern::Coarse.as_ref());
    figure.by_host || is_the_hosts || is_coarse || figure.is_on_cpu() || figure.seconds.is_some_and(|it| it < SHORT)
}

impl CardSpread {
    fn of((at, figure): (usize, &Figure)) -> Option<Self> {
        let typical = figure.quantity()?;
        let of_card = |rows: &[Reading]| {
            let value = median(rows.iter().filter_map(|row| row.value))?;
            // For normal samples, a median's standard error is 0.93 interquartile ranges over the root of their number.
            let error = |row: &Reading| Some(0.93 * row.spread? / (row.samples.max(1) as f64).sqrt());
            let error = median(rows.iter().filter_map(error)).unwrap_or(0.0);
            let share = Quantity { value, ..typical }.speed() / typical.speed();
            Some(CardFigure { figure: at, card: rows[0].card?, rows: rows.len(), value, share, error })
        };
        let cards: Vec<_> = figure.by_card().filter_map(of_card).collect();
        let count = cards.len() as f64;
        // The last factor makes up for how small the median deviation of a few values is.
        let scatter = median_deviation(cards.iter().map(|card| card.share.ln()))? * count / (count - 0.8);
        let is_steady = !is_jittery(figure) && scatter <= MOST_STEADY_SCATTER;
        let class = if is_steady { NoiseClass::Steady } else { NoiseClass::Jittery };
        (cards.len() >= LEAST_CARDS).then_some(Self { class, scatter, cards })
    }

    /// How far under the median card a slow one lies. `expected` is the scatter of such figures on this model: a few
    /// cards say little of one figure's scatter, so the estimate is drawn towards it.
    fn limit(&self, expected: f64) -> f64 {
        let weight = self.cards.len() as f64 - 2.0;
        let variance = (PRIOR_CARDS * expected.powi(2) + weight * self.scatter.powi(2)) / (PRIOR_CARDS + weight);
        let sampling = median(self.cards.iter().map(|card| card.error)).unwrap_or(0.0);
        // Jittery figures differ widely from each other, so the others never lower one's own scatter.
        let least = if self.class == NoiseClass::Jittery { self.scatter } else { 0.0 };
        (DEVIATIONS * variance.sqrt().max(least).max(sampling)).max(LEAST_RATIO[self.class as usize].ln())
    }
}

/// What the figures of one noise class say of a card.
#[derive(Clone, Default)]
struct Evidence {
    slow: Vec<CardFigure>,
    /// Its speed over the median card's, in each figure in which it was held against others.
    shares: Vec<f64>,
}

fn gather_evidence(digest: &Digest) -> Vec<[Evidence; 2]> {
    let spreads = digest.figures.iter().enumerate().filter_map(CardSpread::of);
    let mut evidence = vec![<[Evidence; 2]>::default(); digest.cards.len()];
    for alike in grouped(spreads, |spread| (digest.cards[spread.cards[0].card].model, spread.class)) {
        let class = alike[0].class as usize;
        let expected = median(alike.iter().map(|it| it.scatter)).unwrap_or(0.0).max(LEAST_SCATTER[class]);
        for spread in alike {
            let limit = spread.limit(expected);
            for it in spread.cards {
                let Evidence { slow, shares } = &mut evidence[it.card][class];
                shares.push(it.share);
                slow.extend((-it.share.ln() - 2.0 * it.error > limit).then_some(it));
            }
        }
    }
    evidence
}

/// `suspects` has one for each card.
fn add_statuses(digest: &Digest, suspects: &mut [Suspect]) {
    for (at, figure) in digest.figures.iter().enumerate() {
        let measured = figure.by_card().map(|rows| rows[0].card).collect_vec();
        let is_usual =
            measured.len() >= LEAST_CARDS - 1 && figure.tally.measured() > figure.tally.rows(Status::Skipped);
        for reading in figure.readings.iter().filter(|reading| reading.value.is_none()) {
            let Some(suspect) = reading.card.map(|card| &mut suspects[card]) else { continue };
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

pub(super) fn find_suspects(digest: &mut Digest) {
    let (evidence, mut suspects) = (gather_evidence(digest), Vec::new());
    for (at, (card, [steady, jittery])) in digest.cards.iter().zip(evidence).enumerate() {
        let mean_share = |it: &Evidence| mean(it.shares.iter().map(|share| share.ln())).map(f64::exp);
        digest.relative_speeds.extend(mean_share(&steady).or(mean_share(&jittery)).map(|speed| (at, speed)));
        let judged = steady.shares.len() + jittery.shares.len();
        // A host stalls now and then, so one jittery row names nobody.
        let is_repeated = jittery.slow.iter().map(|it| it.rows).sum::<usize>() > 1;
        let slow = steady.slow.into_iter().chain(jittery.slow.into_iter().filter(|_| is_repeated));
        let slow = sorted_by_score(slow, |it| it.share);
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
    digest.suspects = sorted_by_score(suspects, |it| it.slow.first().map_or(1.0, |worst| worst.share));
    digest.suspects.sort_by_key(is_sound);
}

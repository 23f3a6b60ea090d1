//! Which cards are slow in a row, against the others of their model. All sums are of the logarithms of speeds.

use super::{Figure, Origin, Reading, median, pool::by_card};
use crate::record::{Concern, RowKind};

/// Of two cards that differ, neither is the odd one.
pub const LEAST_CARDS: usize = 3;

/// A normal error passes this many standard deviations once in 10^9, and a fleet has up to 10^6 rows.
const DEVIATIONS: f64 = 6.0;
/// What is expected of a row's scatter counts as much as this many cards.
const PRIOR_CARDS: f64 = 4.0;
/// Below this many seconds, a kernel's start and the clock's tick are much of its time.
const SHORT: f64 = 20e-6;
/// A row that scatters more than this between cards is not a steady one, whatever its clock.
const MOST_STEADY_SCATTER: f64 = 0.04;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Temper {
    /// Reruns agree to about 1%.
    Steady,
    /// Timed by the host, or very short. Reruns can differ by 30%.
    Jittery,
}

impl Temper {
    /// The least standard deviation that is expected between cards.
    pub fn scatter(self) -> f64 {
        [0.008, 0.15][self as usize]
    }

    /// No card is slow unless it takes this many times as long.
    fn least_ratio(self) -> f64 {
        [1.05, 1.5][self as usize]
    }
}

/// One card's rows of a figure.
pub(super) struct Entry {
    pub card: usize,
    pub value: f64,
    pub rows: usize,
    /// How far its speed is under the median card's.
    pub lag: f64,
    /// The standard error of its median, from its own samples.
    error: f64,
}

/// The cards that ran one figure.
pub(super) struct Field {
    pub temper: Temper,
    /// The standard deviation between them, as their median deviation gives it, so that slow ones do not widen it.
    pub scatter: f64,
    pub entries: Vec<Entry>,
}

fn is_jittery(figure: &Figure) -> bool {
    // A record need not name its clock, and these always have the host's.
    let is_the_hosts = figure.api == "cpu" || matches!(figure.case.kind, Some(RowKind::Launch | RowKind::Transfer));
    let is_coarse = figure.warnings.iter().any(|warning| warning.kind == Concern::Coarse.name());
    let is_on_cpu = figure.kind.is_some_and(|kind| !kind.is_gpu());
    figure.by_host || is_the_hosts || is_coarse || is_on_cpu || figure.seconds.is_some_and(|seconds| seconds < SHORT)
}

impl Field {
    pub fn of(figure: &Figure) -> Option<Self> {
        let (measure, typical) = (figure.measure?, figure.speed()?);
        if matches!(figure.origin, Origin::Imported(_)) || figure.readings.len() < LEAST_CARDS {
            return None;
        }
        let entry = |rows: &[Reading]| {
            let value = median(rows.iter().filter_map(|row| row.value))?;
            // For normal samples, a median's standard error is 0.93 interquartile ranges over the root of their number.
            let error = |row: &Reading| Some(0.93 * f64::from(row.spread?) / f64::from(row.samples.max(1)).sqrt());
            let error = median(rows.iter().filter_map(error)).unwrap_or(0.0);
            let lag = (typical / measure.speed(value)).ln();
            Some(Entry { card: rows[0].card? as usize, value, rows: rows.len(), lag, error })
        };
        let entries: Vec<_> = by_card(&figure.readings).filter_map(entry).collect();
        let cards = entries.len() as f64;
        // The last factor makes up for how small the median deviation of a few values is.
        let scatter = 1.4826 * median(entries.iter().map(|entry| entry.lag.abs()))? * cards / (cards - 0.8);
        let temper = if is_jittery(figure) || scatter > MOST_STEADY_SCATTER { Temper::Jittery } else { Temper::Steady };
        (entries.len() >= LEAST_CARDS).then_some(Self { temper, scatter, entries })
    }

    /// `expected` is the scatter of such rows on this model. A few cards say little of one row's, and lean on it.
    pub fn slow(&self, expected: f64) -> impl Iterator<Item = &Entry> {
        let weight = self.entries.len() as f64 - 2.0;
        let leaning = (PRIOR_CARDS * expected.powi(2) + weight * self.scatter.powi(2)) / (PRIOR_CARDS + weight);
        let sampling = median(self.entries.iter().map(|entry| entry.error)).unwrap_or(0.0);
        // Jittery rows differ widely from each other, so one's own scatter is never talked down.
        let own = if self.temper == Temper::Jittery { self.scatter } else { 0.0 };
        let deviation = leaning.sqrt().max(own).max(sampling);
        let limit = (DEVIATIONS * deviation).max(self.temper.least_ratio().ln());
        self.entries.iter().filter(move |entry| entry.lag - 2.0 * entry.error > limit)
    }
}

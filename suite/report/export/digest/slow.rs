//! Finds the cards that are slow in one figure, against the others of their model.
//!
//! Speeds are taken as logarithms, so that a difference is a ratio.

use super::figure::{Figure, Reading};
use crate::{
    record::{Concern, Quantity, RowKind},
    statistics::{median, median_deviation},
};

/// It takes three cards to tell the odd one out.
pub const LEAST_CARDS: usize = 3;

/// A normal error passes this many standard deviations once in 10^9, and a fleet has up to 10^6 rows.
const DEVIATIONS: f64 = 6.0;
/// What is expected of a figure's scatter counts as much as this many cards.
const PRIOR_CARDS: f64 = 4.0;
/// Below this many seconds, a kernel's start and the clock's tick are much of its time.
const SHORT: f64 = 20e-6;
/// A figure that scatters more than this between cards is not a steady one, whatever its clock.
const MOST_STEADY_SCATTER: f64 = 0.04;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum NoiseClass {
    /// Reruns agree to about 1%.
    Steady,
    /// The figure is timed by the host, or very short. Reruns can differ by 30%.
    Jittery,
}

impl NoiseClass {
    /// The least standard deviation that is expected between cards.
    pub fn least_scatter(self) -> f64 {
        if self == Self::Steady { 0.008 } else { 0.15 }
    }

    /// No card is slow unless it takes this many times as long.
    fn least_ratio(self) -> f64 {
        if self == Self::Steady { 1.05 } else { 1.5 }
    }
}

/// One card's rows of a figure.
pub(super) struct CardFigure {
    pub index: usize,
    pub value: f64,
    pub rows: usize,
    /// How far its speed is under the median card's.
    pub lag: f64,
    /// The standard error of its median, from its own samples.
    error: f64,
}

impl CardFigure {
    pub fn is_slower_than(&self, limit: f64) -> bool {
        self.lag - 2.0 * self.error > limit
    }
}

/// How the cards that ran one figure lie about their median.
pub(super) struct CardSpread {
    pub class: NoiseClass,
    /// The standard deviation between the cards, by an estimate that slow ones do not widen.
    pub scatter: f64,
    pub cards: Vec<CardFigure>,
}

fn is_jittery(figure: &Figure) -> bool {
    // A record need not name its clock, and these always have the host's.
    let is_the_hosts = figure.api == "cpu" || matches!(figure.case.kind, Some(RowKind::Launch | RowKind::Transfer));
    let is_coarse = figure.warnings.iter().any(|warning| warning.kind == Concern::Coarse.name());
    figure.by_host || is_the_hosts || is_coarse || figure.is_on_cpu() || figure.seconds.is_some_and(|it| it < SHORT)
}

impl CardSpread {
    /// Gives `None` for a figure that too few cards have.
    pub fn of(figure: &Figure) -> Option<Self> {
        let typical = figure.quantity().filter(|_| figure.readings.len() >= LEAST_CARDS)?;
        let of_card = |rows: &[Reading]| {
            let value = median(rows.iter().filter_map(|row| row.value))?;
            // For normal samples, a median's standard error is 0.93 interquartile ranges over the root of their number.
            let error = |row: &Reading| Some(0.93 * f64::from(row.spread?) / f64::from(row.samples.max(1)).sqrt());
            let error = median(rows.iter().filter_map(error)).unwrap_or(0.0);
            let lag = (typical.speed() / Quantity { value, ..typical }.speed()).ln();
            Some(CardFigure { index: rows[0].card? as usize, value, rows: rows.len(), lag, error })
        };
        let cards: Vec<_> = figure.by_card().filter_map(of_card).collect();
        let count = cards.len() as f64;
        // The last factor makes up for how small the median deviation of a few values is.
        let scatter = median_deviation(cards.iter().map(|card| card.lag))? * count / (count - 0.8);
        let is_steady = !is_jittery(figure) && scatter <= MOST_STEADY_SCATTER;
        let class = if is_steady { NoiseClass::Steady } else { NoiseClass::Jittery };
        (cards.len() >= LEAST_CARDS).then_some(Self { class, scatter, cards })
    }

    /// The lag beyond which a card is slow. `expected` is the scatter of such figures on this model: a few cards say
    /// little of one figure's scatter, so the estimate is drawn towards it.
    pub fn limit(&self, expected: f64) -> f64 {
        let weight = self.cards.len() as f64 - 2.0;
        let variance = (PRIOR_CARDS * expected.powi(2) + weight * self.scatter.powi(2)) / (PRIOR_CARDS + weight);
        let sampling = median(self.cards.iter().map(|card| card.error)).unwrap_or(0.0);
        // Jittery figures differ widely from each other, so the others never lower one's own scatter.
        let own = if self.class == NoiseClass::Jittery { self.scatter } else { 0.0 };
        (DEVIATIONS * variance.sqrt().max(own).max(sampling)).max(self.class.least_ratio().ln())
    }
}

//! How much a row's figure moves from one run to the next when nothing has changed.
//!
//! A figure is taken as the logarithm of its cost, so that differences are ratios and slower is more. The samples
//! of one run say little of another, so the deviation starts from what such rows are known to do, and moves to what
//! the baselines show as there are more of them.

use std::f64::consts::FRAC_PI_2;

use super::reading::Reading;
use crate::statistics::{Sorted, median, student_quantile, sum_of_squares};

/// Runs stray further than a normal distribution allows: about as far as Student's t does with so many degrees of freedom.
const DEGREES: usize = 10;

/// Several runs of one row, pooled. The fields that a [`Reading`] has too are the medians of theirs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Runs {
    pub count: usize,
    pub cost: f64,
    /// The sum of the squares of the costs' distances from their mean.
    squares: f64,
    prior: f64,
    pub crowding: f64,
    pub at_best: f64,
    pub tails: [f64; 2],
}

impl Runs {
    pub fn of(readings: &[Reading]) -> Self {
        let middle = |part: fn(&Reading) -> f64| median(readings.iter().map(part)).unwrap_or(0.0);
        Self {
            count: readings.len(),
            cost: middle(Reading::cost),
            squares: sum_of_squares(readings.iter().map(Reading::cost)),
            prior: middle(|it| it.prior),
            crowding: middle(|it| it.crowding),
            at_best: middle(|it| it.at_best),
            tails: [middle(|it| it.tails[0]), middle(|it| it.tails[1])],
        }
    }

    /// Whether the samples of either side also take the other's time. A kernel with two speeds, as where its
    /// workgroups are dealt out evenly or not, has its median at one of them by chance.
    pub fn overlaps(&self, other: &Self) -> bool {
        let (fast, slow) = if self.cost < other.cost { (self, other) } else { (other, self) };
        let gap = slow.cost - fast.cost;
        // Anything can delay a sample, so a slow one counts only if it is near. Nothing hastens one.
        slow.tails[0] > gap / 2.0 || (fast.tails[1] - gap).abs() < gap / 4.0
    }

    /// The variance of `cost`, over that of one run.
    fn uncertainty(&self) -> f64 {
        (if self.count > 2 { FRAC_PI_2 } else { 1.0 }) / self.count as f64
    }
}

/// The factor by which to multiply the priors of a class of rows, given each row's baselines.
pub(super) fn factor(rows: &[Runs]) -> f64 {
    let repeated = rows.iter().filter(|runs| runs.count > 1);
    let ratios = repeated.clone().map(|it| (it.squares / (it.count - 1) as f64).sqrt() / it.prior);
    let Some(seen) = Sorted::of(ratios).map(|sorted| sorted.quantile(0.75)) else { return 1.0 };
    // Rows move together with the machine, so many rows of few runs are still little evidence that it is quiet.
    let reruns = median(repeated.map(|runs| (runs.count - 1) as f64)).unwrap_or(0.0);
    if seen >= 1.0 { seen } else { seen.max(0.05).powf(reruns / (reruns + 5.0)) }
}

/// How far apart two sets of runs can be by chance.
pub(super) struct Noise {
    /// The deviation of the difference of their costs.
    deviation: f64,
    degrees: usize,
}

impl Noise {
    /// `factor` is the one that [`factor`] gives for their class.
    pub fn between(base: &Runs, new: &Runs, factor: f64) -> Self {
        let reruns = base.count + new.count - 2;
        let seen = ((base.squares + new.squares) / reruns.max(1) as f64).sqrt();
        let [of_base, of_new] = [base, new].map(|runs| seen.max(factor * runs.prior).powi(2) * runs.uncertainty());
        Self { deviation: (of_base + of_new).sqrt(), degrees: DEGREES + reruns.min(DEGREES) / 4 * 2 }
    }

    /// The difference that noise exceeds, in one direction, with this chance.
    pub fn margin(&self, chance: f64) -> f64 {
        self.deviation * student_quantile(chance, self.degrees)
    }
}

//! The change between two kernels that were sampled in turns, so that the machine's noise fell on both.
//!
//! Each round sets both up anew, since where their buffers lie can favour one for a whole round. So the rounds are the
//! independent observations, and the samples within one are not.

use super::rules::FALSE_ALARMS;
use crate::statistics::{mean, sorted_by_score, student_quantile, sum_of_squares};

/// The fewest rounds that a verdict rests on, and the most that are taken.
const LEAST_ROUNDS: usize = 7;
const MOST_ROUNDS: usize = 61;

#[derive(Clone, Copy, Debug)]
pub struct Paired {
    /// The logarithm of the new cost over the old.
    pub(super) change: f64,
    /// The standard error of the change.
    error: f64,
    degrees: usize,
    rounds: usize,
}

impl Paired {
    /// Pools at least one round by Yuen's trimmed mean. The outer fifth on each side is left out, so that a wild round
    /// does no harm.
    pub fn of(changes: impl IntoIterator<Item = f64>) -> Self {
        let sorted = sorted_by_score(changes, |&change| change);
        let (rounds, outer) = (sorted.len(), sorted.len() / 5);
        let inner = &sorted[outer..rounds - outer];
        let squares = sum_of_squares(sorted.iter().map(|it| it.clamp(inner[0], inner[inner.len() - 1])));
        let error =
            if inner.len() > 2 { (squares / (inner.len() * (inner.len() - 1)) as f64).sqrt() } else { f64::INFINITY };
        // Rounding the degrees of freedom down to an even number errs towards fewer alarms.
        let degrees = (inner.len().saturating_sub(1) / 2 * 2).max(2);
        Self { change: mean(inner.to_vec()).unwrap_or(0.0), error, degrees, rounds }
    }

    /// The change that noise exceeds, in one direction, with this chance.
    pub(super) fn margin(self, chance: f64) -> f64 {
        self.error * student_quantile(chance, self.degrees)
    }

    /// Whether more rounds are unlikely to change the verdict of one row among so many.
    pub fn is_settled(self, threshold: f64, rows: usize) -> bool {
        let is_clear = (self.change.abs() - threshold.ln_1p()).abs() > self.margin(0.01);
        let is_told = self.margin(FALSE_ALARMS / rows as f64) < self.change.abs().max(threshold.ln_1p());
        self.rounds >= MOST_ROUNDS || self.rounds >= LEAST_ROUNDS && is_clear && is_told
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::statistics::streams::{steady, uniform};

    /// Counts the failures among 1,000 kernels whose rounds have a deviation of 8%, with a wild error in one of ten.
    fn failures(slowdown: f64) -> usize {
        let fails = |seed: &u64| {
            let (mut normal, mut random) = (steady(*seed, 1.0).map(|it| it - 1.0), uniform(!seed));
            let round = |_| slowdown.ln_1p() + normal.next().unwrap() * if random() > 0.9 { 0.5 } else { 0.08 };
            let changes: Vec<_> = (0..MOST_ROUNDS).map(round).collect();
            let mut looks = (1..=MOST_ROUNDS).map(|rounds| Paired::of(changes[..rounds].iter().copied()));
            let paired = looks.find(|it| it.is_settled(0.05, 1)).unwrap();
            paired.change > paired.margin(FALSE_ALARMS).max(0.05_f64.ln_1p())
        };
        (0..1000).filter(fails).count()
    }

    #[test]
    fn looking_after_every_round_keeps_false_alarms_rare_and_catches_a_tenth_more_time() {
        assert!(failures(0.0) < 5 && failures(0.1) > 950, "{} {}", failures(0.0), failures(0.1));
    }
}

//! The change between two kernels that were sampled in turns, so that the machine's noise fell on both.
//!
//! Each round sets both up anew, since where their buffers lie can favour one for a whole round. So the rounds are the
//! independent observations, and the samples within one are not.

use super::noise::{FALSE_ALARMS, median};
use crate::statistics::student_quantile;

/// No verdict rests on fewer rounds, and none takes more.
const LEAST_ROUNDS: usize = 7;
const MOST_ROUNDS: usize = 61;

#[derive(Clone, Copy, Debug)]
pub struct Paired {
    /// The logarithm of the new cost over the old.
    pub(super) change: f64,
    /// Its standard error.
    error: f64,
    freedom: usize,
    rounds: usize,
}

impl Paired {
    /// The change in one round, from the old and the new cost of each pair of samples.
    pub fn change_in(pairs: impl Iterator<Item = [f64; 2]>) -> f64 {
        median(pairs.map(|[old, new]| (new / old).ln()))
    }

    /// By Yuen's method: the mean of the rounds without the outer fifth on each side, so that a wild round does no harm.
    pub fn of(changes: &[f64]) -> Self {
        let mut sorted = changes.to_vec();
        sorted.sort_by(f64::total_cmp);
        let (rounds, outer) = (sorted.len(), sorted.len() / 5);
        let inner = &sorted[outer..rounds - outer];
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let clamped: Vec<_> = sorted.iter().map(|it| it.clamp(inner[0], inner[inner.len() - 1])).collect();
        let squares: f64 = clamped.iter().map(|it| (it - mean(&clamped)).powi(2)).sum();
        let error =
            if inner.len() > 2 { (squares / (inner.len() * (inner.len() - 1)) as f64).sqrt() } else { f64::INFINITY };
        Self { change: mean(inner), error, freedom: (inner.len().saturating_sub(1) / 2 * 2).max(2), rounds }
    }

    /// The change that noise passes, in one direction, with this chance.
    pub(super) fn margin(self, chance: f64) -> f64 {
        self.error * student_quantile(chance, self.freedom)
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
    use crate::statistics::streams::uniform;

    /// Of 1,000 kernels whose rounds have a deviation of 8%, and one in ten of them a wild error: how many fail.
    fn failures(slowdown: f64) -> usize {
        let fails = |seed: &u64| {
            let mut random = uniform(*seed);
            let draws: Vec<_> = (0..16 * MOST_ROUNDS).map(|_| random() - 0.5).collect();
            let uniform = |at: u64| draws[at as usize];
            let noise = |round: u64| (0..12).map(|k| uniform(16 * round + k)).sum::<f64>();
            let round =
                |round: u64| slowdown.ln_1p() + noise(round) * if uniform(16 * round + 12) > 0.4 { 0.5 } else { 0.08 };
            let changes: Vec<_> = (0..MOST_ROUNDS as u64).map(round).collect();
            let mut looks = (1..=MOST_ROUNDS).map(|rounds| Paired::of(&changes[..rounds]));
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

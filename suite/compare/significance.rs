//! Decides whether a row is slower, faster, the same, or too noisy to tell.
//!
//! Every change, margin and threshold here is the logarithm of a ratio of costs.

use super::{Verdict, noise::Runs, rules::FALSE_ALARMS};
use crate::statistics::{mean, sorted_by_score, student_quantile, sum_of_squares};

/// A row is the same if noise would pass the threshold no more often than this.
const DOUBT: f64 = 0.05;

/// A row that takes so many times as long is slower, however its samples scatter and whoever else was on the device.
const GROSS: f64 = 2.5;
/// That rule spares a row that was measured again, and once took no more than so many times as long.
const GROSS_AT_BEST: f64 = 1.5;

#[derive(Clone, Copy)]
pub(super) struct Assessment {
    pub verdict: Verdict,
    pub change: f64,
    /// How much of a change noise could explain.
    pub margin: f64,
    /// The least slowdown that would have failed.
    pub detectable: f64,
    /// What bears on the verdict that a reader could not tell from the figures.
    pub remark: Option<&'static str>,
}

const LEAST_ROUNDS: usize = 7;
const MOST_ROUNDS: usize = 61;

/// The change between two kernels that were sampled in turns, so that the machine's noise fell on both.
///
/// Each round sets both up anew, since where their buffers lie can favour one for a whole round. So the rounds are the
/// independent observations, and the samples within one are not.
#[derive(Clone, Copy, Debug)]
pub struct Paired {
    change: f64,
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
    fn margin(self, chance: f64) -> f64 {
        self.error * student_quantile(chance, self.degrees)
    }

    /// Whether more rounds are unlikely to change the verdict of one row among so many.
    pub fn is_settled(self, threshold: f64, rows: usize) -> bool {
        let is_clear = (self.change.abs() - threshold.ln_1p()).abs() > self.margin(0.01);
        let is_told = self.margin(FALSE_ALARMS / rows as f64) < self.change.abs().max(threshold.ln_1p());
        self.rounds >= MOST_ROUNDS || self.rounds >= LEAST_ROUNDS && is_clear && is_told
    }
}

/// Assesses samples that were taken in turns. `false_alarm` is the chance that this one row may have of one.
pub(super) fn of_paired(paired: Paired, threshold: f64, false_alarm: f64) -> Assessment {
    let (change, margin) = (paired.change, paired.margin(false_alarm));
    let detectable = threshold.max(margin.min(GROSS.ln()));
    let verdict = match change {
        _ if change > detectable => Verdict::Slower,
        _ if -change > threshold.max(margin) => Verdict::Faster,
        _ if change.abs() <= threshold && paired.margin(DOUBT) <= threshold => Verdict::Same,
        _ => Verdict::Noisy,
    };
    Assessment { verdict, change, margin, detectable, remark: None }
}

/// Assesses runs that were taken at different times. `factor` scales the noise that is assumed of their class.
pub(super) fn of_runs(base: &Runs, new: &Runs, factor: f64, threshold: f64, false_alarm: f64) -> Assessment {
    let (change, by_chance) = (new.cost - base.cost, base.margin(new, factor, false_alarm));
    let margin = by_chance + if change > 0.0 { new.crowding } else { base.crowding };
    let is_gross = change > threshold.max(GROSS.ln()) && change - new.at_best > threshold.max(GROSS_AT_BEST.ln());
    let is_overlapped = change.abs() > threshold && base.overlaps(new);
    let verdict = match change {
        // Only a record that is on both sides gives exactly no change.
        0.0 => Verdict::Same,
        _ if is_gross => Verdict::Slower,
        _ if is_overlapped => Verdict::Noisy,
        _ if change - new.at_best > threshold.max(margin) => Verdict::Slower,
        _ if -change > threshold.max(margin) => Verdict::Faster,
        // Other processes on the device during the baseline could hide a slowdown.
        _ if change.abs() <= threshold && base.margin(new, factor, DOUBT) + base.crowding <= threshold => Verdict::Same,
        _ => Verdict::Noisy,
    };
    let remark = match verdict {
        Verdict::Slower | Verdict::Noisy if new.crowding > threshold => Some("other processes were on the device"),
        Verdict::Noisy if base.crowding > threshold => Some("other processes were on the device in the baseline"),
        Verdict::Noisy if new.at_best > threshold => Some("it was faster when it was measured again"),
        Verdict::Noisy if is_overlapped => Some("the samples of the two runs overlap"),
        _ => None,
    };
    // A slowdown has to pass the noise, and leave the new run's own fast samples less than halfway back.
    let least = (by_chance + new.crowding).max(2.0 * new.tails[0]);
    Assessment { verdict, change, margin, detectable: threshold.max(least.min(GROSS.ln())) + base.crowding, remark }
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

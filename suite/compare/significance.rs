//! Decides whether a row is slower, faster, the same, or too noisy to tell.
//!
//! Every change, margin and threshold here is the logarithm of a ratio of costs.

use super::{Paired, Verdict, noise::Runs};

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

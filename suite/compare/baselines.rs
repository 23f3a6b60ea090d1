//! Picks the baselines that a row is judged by. One bad run among them must not pass for noise, and so hide a slowdown.

use super::{Observation, changes, noise::Runs, reading::Reading};
use crate::statistics::{median, median_deviation};

/// The readings of the runs that have the same unit as the latest.
pub(super) fn readings(runs: &[&Observation]) -> Vec<Reading> {
    let all = runs.iter().filter_map(|it| it.reading.as_ref().ok());
    let unit = all.clone().next_back().map(|latest| latest.unit);
    all.filter(|it| Some(it.unit) == unit).copied().collect()
}

/// Leaves out the runs that were hindered, if any was not. Throttling that most runs show is how the model runs
/// this kernel, so only a minority is left out for that.
fn undisturbed<'a>(runs: &[&'a Observation]) -> Vec<&'a Observation> {
    let without = |runs: Vec<&'a Observation>, least: usize, is_disturbed: fn(&Reading) -> bool| {
        let kept: Vec<_> = runs.iter().copied().filter(|it| !it.reading.as_ref().is_ok_and(is_disturbed)).collect();
        if kept.len() >= least.max(1) { kept } else { runs }
    };
    let alone = without(runs.to_vec(), 1, |it| it.is_hindered);
    let half = alone.len().div_ceil(2);
    without(alone, half, |it| it.is_throttled)
}

/// Leaves out a run that is far from where the others agree, though nothing warns of it: up to a quarter of them.
fn without_strays(readings: Vec<Reading>, threshold: f64) -> Vec<Reading> {
    /// The distance of a stray, in the runs' own standard deviations.
    const FAR: f64 = 8.0;
    let middle = median(readings.iter().map(Reading::cost)).unwrap_or(0.0);
    let distance = |it: &Reading| (it.cost() - middle).abs();
    let deviation = median_deviation(readings.iter().map(distance)).unwrap_or(0.0);
    // A few runs can agree by chance, so the distance also has to be more than this kind of row is known to stray.
    let is_near = |it: &&Reading| distance(it) <= (FAR * deviation).max(2.0 * it.prior).max(threshold.ln_1p());
    let kept: Vec<_> = readings.iter().filter(is_near).copied().collect();
    if readings.len() >= 3 && readings.len() - kept.len() <= (readings.len() / 4).max(1) { kept } else { readings }
}

/// The readings to judge by, among `runs` from the oldest on. If the kernel's latest revision changed its speed, the
/// earlier ones are no baseline, and their distance is no noise.
pub(super) fn trusted(runs: &[&Observation], threshold: f64) -> Vec<Reading> {
    let runs = undisturbed(runs);
    let revision = |it: &Observation| it.label.facts.get(changes::REVISION).cloned();
    let latest = runs.last().and_then(|it| revision(it));
    let (current, earlier): (Vec<_>, Vec<_>) = runs.iter().partition(|it| revision(it) == latest);
    let [current, earlier] = [current, earlier].map(|runs| readings(&runs));
    let has_moved =
        !earlier.is_empty() && (Runs::of(&current).cost - Runs::of(&earlier).cost).abs() > threshold.ln_1p();
    without_strays(if has_moved { current } else { readings(&runs) }, threshold)
}

//! When to stop warming up, when to stop sampling, and what the samples say. No device code.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    Full,
    /// The same cases and checks, with fewer samples.
    Quick,
}

struct Budget {
    shortest_warm_up: Duration,
    longest_warm_up: Duration,
    /// A slow case stops at these, once `time` has passed.
    fewest_samples: usize,
    samples: usize,
    time: Duration,
}

/// A device has settled when this many runs in a row have not beaten the best before them by 1%.
const STEADY_RUNS: usize = 3;

impl Effort {
    fn budget(self) -> Budget {
        let ms = Duration::from_millis;
        match self {
            Self::Full => Budget {
                shortest_warm_up: ms(100),
                longest_warm_up: ms(1000),
                fewest_samples: 5,
                samples: 31,
                time: ms(2000),
            },
            Self::Quick => Budget {
                shortest_warm_up: ms(10),
                longest_warm_up: ms(50),
                fewest_samples: 3,
                samples: 7,
                time: ms(100),
            },
        }
    }

    pub(super) fn is_warm(self, runs: &[Duration], elapsed: Duration) -> bool {
        let (earlier, latest) = runs.split_at(runs.len().saturating_sub(STEADY_RUNS));
        let settled = earlier.iter().min().is_some_and(|best| latest.iter().all(|run| *run >= best.mul_f64(0.99)));
        elapsed >= self.budget().longest_warm_up || settled && elapsed >= self.budget().shortest_warm_up
    }

    /// Whether the next sample should be the last.
    pub(super) fn is_nearly_done(self, samples: usize, elapsed: Duration) -> bool {
        let budget = self.budget();
        samples + 1 >= if elapsed >= budget.time { budget.fewest_samples } else { budget.samples }
    }
}

/// Tracks how long a GPU has idled since it was last kept busy.
///
/// Drivers lower the clocks of a GPU that is mostly idle, and the times then settle at the low
/// clock, so warming up on a short kernel never raises them. Under Vulkan an H100 keeps its clocks
/// through 1 s of idling, is 6 times slower after 2.7 s, and recovers after 0.35 s of full load.
#[derive(Default)]
pub(super) struct Wakefulness {
    /// The end of the last waking, moved on by the time that the device has worked since.
    idle_since: Option<Instant>,
}

impl Wakefulness {
    pub const RAMP: Duration = Duration::from_millis(500);
    const PATIENCE: Duration = Duration::from_millis(900);

    pub fn woken(&mut self, now: Instant) {
        self.idle_since = Some(now);
    }

    pub fn worked(&mut self, time: Duration) {
        self.idle_since = self.idle_since.map(|since| since + time);
    }

    pub fn may_doze(&self, now: Instant) -> bool {
        self.idle_since.is_none_or(|since| now.saturating_duration_since(since) > Self::PATIENCE)
    }
}

/// The median, and the interquartile range as a fraction of it. `None` if there are no samples.
pub(super) fn median_and_spread(samples: &[f64]) -> Option<(f64, f64)> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    let last = sorted.len().checked_sub(1)?;
    let quantile = |fraction: f64| {
        let rank = fraction * last as f64;
        let (below, above) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
        below + (above - below) * rank.fract()
    };
    Some((quantile(0.5), (quantile(0.75) - quantile(0.25)) / quantile(0.5)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_moves_neither_the_median_nor_the_spread() {
        assert_eq!(median_and_spread(&[3.0, 1.0, 4.0, 2.0, 5.0]), Some((3.0, 2.0 / 3.0)));
        assert_eq!(median_and_spread(&[3.0, 1.0, 4.0, 2.0, 500.0]), Some((3.0, 2.0 / 3.0)));
        assert_eq!(median_and_spread(&[1.0, 3.0]), Some((2.0, 0.5)));
        assert_eq!(median_and_spread(&[]), None);
    }

    #[test]
    fn a_gpu_is_woken_at_first_and_after_idling_but_not_while_it_works() {
        let (mut gpu, start, seconds) = (Wakefulness::default(), Instant::now(), Duration::from_secs_f64);
        assert!(gpu.may_doze(start));
        gpu.woken(start);
        gpu.worked(seconds(4.5));
        assert!(!gpu.may_doze(start + seconds(5.0)));
        assert!(gpu.may_doze(start + seconds(5.5)));
    }

    #[test]
    fn warm_up_lasts_while_the_device_is_still_speeding_up() {
        let is_warm = |runs: &[u64], elapsed| {
            Effort::Full.is_warm(
                &runs.iter().map(|&run| Duration::from_micros(run)).collect::<Vec<_>>(),
                Duration::from_millis(elapsed),
            )
        };
        assert!(!is_warm(&[900, 800, 700, 600, 500], 200));
        assert!(is_warm(&[900, 500, 501, 499, 520], 200));
        assert!(!is_warm(&[900, 500, 501, 499, 520], 5));
        assert!(is_warm(&[900, 800], 1000));
    }
}

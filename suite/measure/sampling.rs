//! When to stop warming up, when to stop sampling, and what the samples say. No device code.

use std::time::Duration;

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

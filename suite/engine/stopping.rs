//! When to stop sampling. The rules see only numbers: no device, and no clock.

use std::time::Duration;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::{
    record::Sampling,
    statistics::{self, Sorted},
};

/// The fewest samples in which a drift can show, and so the fewest that a rule judges.
const LEAST_FOR_A_RULE: usize = 12;
/// The fewest samples that show whether a distribution has stopped changing.
const LEAST_TO_SETTLE: usize = 32;

/// A rule for when there are enough samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr, ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub enum Rule {
    /// Sample until the spread is within the target, or has stopped changing.
    #[default]
    Noise,
    /// Sample until new samples no longer change the distribution's entropy.
    Entropy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Ending {
    Noise,
    Steady,
    Entropy,
    Timeout,
    Limit,
    /// Whoever asked for the samples asked for no more.
    #[strum(serialize = "criterion")]
    Caller,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Criteria {
    pub rule: Rule,
    /// This many samples are taken even after the time-out.
    pub least_samples: usize,
    pub least_time: Duration,
    /// The spread that is good enough, as a fraction of the median.
    pub noise: f64,
    pub timeout: Duration,
    /// A limit that keeps the record of a very short kernel small.
    pub most_samples: usize,
}

impl From<Criteria> for Sampling {
    fn from(criteria: Criteria) -> Self {
        Self {
            rule: <&str>::from(criteria.rule).into(),
            min_samples: criteria.least_samples,
            min_time: criteria.least_time.as_secs_f64(),
            max_noise: criteria.noise,
            timeout: criteria.timeout.as_secs_f64(),
        }
    }
}

/// Whether the spread is within 15% of what it was after half, and after three quarters, of the samples.
fn spread_has_settled(samples: &[f64], spread: f64) -> bool {
    let earlier = [2, 3].into_iter().filter_map(|quarters| Sorted::new(&samples[..samples.len() * quarters / 4]));
    samples.len() >= LEAST_TO_SETTLE
        && earlier.map(|sorted| sorted.spread()).all(|then| (then - spread).abs() <= 0.15 * spread)
}

/// Whether the entropy has stayed within 0.1 bit over the later half of the samples. The bins widen
/// with the spread: narrow ones would take thousands of noisy samples to fill.
fn entropy_has_settled(samples: &[f64], sorted: &Sorted, tolerance: f64) -> bool {
    let entropies = statistics::entropies(samples, sorted.median(), tolerance.max(sorted.spread() / 2.0));
    let later = statistics::range(entropies.into_iter().skip(samples.len() / 2));
    samples.len() >= LEAST_TO_SETTLE && later.is_some_and(|[low, high]| high - low <= 0.1)
}

impl Criteria {
    pub(super) const FULL: Self = Self {
        rule: Rule::Noise,
        least_samples: 5,
        least_time: Duration::from_millis(50),
        noise: 0.005,
        timeout: Duration::from_secs(1),
        most_samples: 1000,
    };
    pub(super) const QUICK: Self = Self {
        least_samples: 3,
        least_time: Duration::ZERO,
        noise: 0.02,
        timeout: Duration::from_millis(20),
        ..Self::FULL
    };

    /// The noise target, or one tick of the clock if that is more: no sampling gets below that.
    pub(super) fn tolerance(&self, median: f64, tick: f64) -> f64 {
        self.noise.max(1.001 * tick / median)
    }

    fn satisfied(&self, samples: &[f64], tick: f64) -> Option<Ending> {
        let sorted = Sorted::new(samples).filter(|_| samples.len() >= LEAST_FOR_A_RULE)?;
        let tolerance = self.tolerance(sorted.median(), tick);
        match self.rule {
            _ if statistics::drift(samples, tolerance).is_some() => None,
            Rule::Noise if sorted.spread() <= tolerance => Some(Ending::Noise),
            Rule::Noise => spread_has_settled(samples, sorted.spread()).then_some(Ending::Steady),
            Rule::Entropy => entropy_has_settled(samples, &sorted, tolerance).then_some(Ending::Entropy),
        }
    }

    /// Why sampling should stop, or `None` while more samples are wanted. `tick` is the clock's resolution.
    pub(super) fn verdict(&self, samples: &[f64], tick: f64, elapsed: Duration) -> Option<Ending> {
        if samples.len() < self.least_samples {
            return None;
        }
        let is_full = samples.len() >= self.most_samples;
        let satisfied = (is_full || elapsed >= self.least_time).then(|| self.satisfied(samples, tick)).flatten();
        satisfied.or(is_full.then_some(Ending::Limit)).or((elapsed >= self.timeout).then_some(Ending::Timeout))
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;
    use crate::statistics::streams::{self, SEEDS};

    const RULES: [Rule; 2] = [Rule::Noise, Rule::Entropy];

    fn by(rule: Rule) -> Criteria {
        Criteria { rule, least_time: Duration::from_millis(100), timeout: Duration::from_secs(3), ..Criteria::FULL }
    }

    /// Each sample takes 5 ms, so the least time is 20 samples and the time-out 600.
    fn sampled(criteria: Criteria, tick: f64, stream: impl Iterator<Item = f64>) -> (Ending, usize, Sorted) {
        let mut samples = Vec::new();
        for sample in stream {
            samples.push(sample);
            if let Some(ending) = criteria.verdict(&samples, tick, Duration::from_millis(5) * samples.len() as u32) {
                return (ending, samples.len(), Sorted::new(&samples).unwrap());
            }
        }
        unreachable!("the streams have no end")
    }

    #[test]
    fn a_quiet_stream_stops_as_soon_as_it_may() {
        for seed in SEEDS {
            let (ending, count, _) = sampled(by(Rule::Noise), 0.0, streams::steady(seed, 0.001));
            assert_eq!((ending, count), (Ending::Noise, 20));
            let (ending, count, _) = sampled(by(Rule::Entropy), 0.0, streams::steady(seed, 0.001));
            assert!(ending == Ending::Entropy && count < 200, "{ending:?} after {count}");
        }
    }

    #[test]
    fn steady_noise_above_the_target_stops_early_and_says_so() {
        let rules = [(Rule::Noise, Ending::Steady, 200), (Rule::Entropy, Ending::Entropy, 600)];
        for (seed, (rule, expected, most)) in iproduct!(SEEDS, rules) {
            let (ending, count, sorted) = sampled(by(rule), 0.0, streams::steady(seed, 0.03));
            assert!(ending == expected && count < most, "{ending:?} after {count}");
            let standard_error = 1.2533 * 0.03 / (count as f64).sqrt();
            assert!((sorted.median() - 1.0).abs() < 3.0 * standard_error, "{} of {count}", sorted.median());
        }
    }

    #[test]
    fn a_drifting_stream_never_passes_for_settled() {
        for (seed, rule, slope) in iproduct!(SEEDS, RULES, [0.001, -0.001]) {
            let (ending, count, _) = sampled(by(rule), 0.0, streams::drifting(seed, 0.002, slope));
            assert_eq!((ending, count), (Ending::Timeout, 600));
        }
    }

    #[test]
    fn a_stream_that_drifts_and_then_settles_is_sampled_until_the_median_is_the_settled_one() {
        for (seed, rule) in iproduct!(SEEDS, RULES) {
            let ramp = (0..40).rev().map(|left| 1.0 + 0.005 * f64::from(left));
            let (_, _, sorted) = sampled(by(rule), 0.0, ramp.chain(streams::steady(seed, 0.001)));
            assert!((sorted.median() - 1.0).abs() < 0.005, "{}", sorted.median());
        }
    }

    #[test]
    fn two_even_humps_stop_before_the_time_out_with_a_spread_that_spans_both() {
        for (seed, rule) in iproduct!(SEEDS, RULES) {
            let (ending, _, sorted) = sampled(by(rule), 0.0, streams::two_humped(seed, 0.005, 0.5));
            assert!(matches!(ending, Ending::Steady | Ending::Entropy), "{ending:?}");
            assert!(sorted.spread() > 0.3, "{}", sorted.spread());
        }
    }

    #[test]
    fn outliers_neither_move_the_median_nor_keep_the_noise_rule_going() {
        for seed in SEEDS {
            let (ending, count, sorted) = sampled(by(Rule::Noise), 0.0, streams::with_outliers(seed, 0.001));
            assert!(ending == Ending::Noise && count < 60, "{ending:?} after {count}");
            assert!((sorted.median() - 1.0).abs() < 0.002);
            let (_, _, sorted) = sampled(by(Rule::Entropy), 0.0, streams::with_outliers(seed, 0.001));
            assert!((sorted.median() - 1.0).abs() < 0.002);
        }
    }

    #[test]
    fn a_spread_of_one_tick_of_a_coarse_clock_is_as_good_as_it_gets() {
        // The readings are 0.96 and 1.04, about as often each.
        for seed in SEEDS {
            let ending = |rule, tick| sampled(by(rule), tick, streams::quantised(seed, 0.01, 0.08)).0;
            assert_eq!([ending(Rule::Noise, 0.08), ending(Rule::Entropy, 0.08)], [Ending::Noise, Ending::Entropy]);
        }
    }

    #[test]
    fn the_least_samples_outlast_the_time_out_and_the_most_cut_the_least_time_short() {
        let ended = |criteria, slope| {
            let (ending, count, _) = sampled(criteria, 0.0, streams::drifting(1, 0.0, slope));
            (ending, count)
        };
        let (usual, long) = (by(Rule::Noise), Duration::from_secs(60));
        assert_eq!(ended(Criteria { least_samples: 700, ..usual }, 0.001), (Ending::Timeout, 700));
        assert_eq!(ended(Criteria { least_time: Duration::from_secs(1), ..usual }, 0.0), (Ending::Noise, 200));
        assert_eq!(ended(Criteria { least_time: long, timeout: long, ..usual }, 0.0), (Ending::Noise, 1000));
        assert_eq!(ended(Criteria { timeout: long, ..usual }, 0.001), (Ending::Limit, 1000));
        assert_eq!(ended(Criteria { noise: 0.5, ..usual }, 0.001), (Ending::Noise, 20));
    }
}

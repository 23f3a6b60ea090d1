//! What a series of samples says. Times are skewed and have outliers, so all of it rests on ranks.

use std::collections::BTreeMap;

use crate::record::Interval;

const CONFIDENCE: f64 = 0.95;

/// At least one sample, in ascending order.
pub struct Sorted(Vec<f64>);

impl Sorted {
    pub fn new(samples: &[f64]) -> Option<Self> {
        let mut sorted = samples.to_vec();
        sorted.sort_by(f64::total_cmp);
        (!sorted.is_empty()).then_some(Self(sorted))
    }

    pub fn quantile(&self, fraction: f64) -> f64 {
        let rank = fraction * (self.0.len() - 1) as f64;
        let (below, above) = (self.0[rank.floor() as usize], self.0[rank.ceil() as usize]);
        below + (above - below) * rank.fract()
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    pub fn range(&self) -> f64 {
        self.quantile(1.0) - self.quantile(0.0)
    }

    /// The interquartile range, as a fraction of the median.
    pub fn spread(&self) -> f64 {
        (self.quantile(0.75) - self.quantile(0.25)) / self.median()
    }

    /// The closest pair of samples that holds the true median with 95% confidence, whatever the
    /// distribution: the number of samples below the median is binomial. With under six, it is all
    /// of them, at a lower confidence. A reading stands for any time within half a `tick` of it.
    pub fn interval(&self, tick: f64) -> Interval {
        let n = self.0.len();
        // The chance that just `outside` samples are below the median, and that no more are.
        let mut log_chance = -(n as f64) * 2_f64.ln();
        let (mut outside, mut tail) = (0, log_chance.exp());
        loop {
            log_chance += ((n - outside) as f64 / (outside + 1) as f64).ln();
            if 1.0 - 2.0 * (tail + log_chance.exp()) < CONFIDENCE {
                break;
            }
            (outside, tail) = (outside + 1, tail + log_chance.exp());
        }
        Interval {
            low: (self.0[outside] - tick / 2.0).max(0.0),
            high: self.0[n - 1 - outside] + tick / 2.0,
            confidence: 1.0 - 2.0 * tail,
        }
    }
}

pub(super) fn median(samples: &[f64]) -> Option<f64> {
    Sorted::new(samples).map(|sorted| sorted.median())
}

/// How far the later half's median is from the earlier half's, as a fraction of it, if that is
/// more than `least` and more than chance. The test is Cox and Stuart's: each sample of one half
/// is paired with its like in the other, and without a trend as many pairs rise as fall.
pub(super) fn drift(samples: &[f64], least: f64) -> Option<f64> {
    /// Standard deviations: one steady series in sixty passes this.
    const SIGNIFICANT: f64 = 2.4;
    let (earlier, later) = samples.split_at(samples.len() / 2);
    let pairs = earlier.iter().zip(later);
    let [rises, falls] = [f64::lt, f64::gt].map(|is| pairs.clone().filter(|(a, b)| is(a, b)).count() as f64);
    let change = median(later)? / median(earlier)? - 1.0;
    (change.abs() > least && (rises - falls).abs() > SIGNIFICANT * (rises + falls).sqrt()).then_some(change)
}

/// Shannon's entropy, in bits, of the samples so far, after each one. They are counted in bins
/// whose edges are `width` apart, as a fraction, with `middle` in the middle of one.
pub(super) fn entropies(samples: &[f64], middle: f64, width: f64) -> Vec<f64> {
    let weight = |count: f64| if count > 0.0 { count * count.log2() } else { 0.0 };
    let (mut bins, mut weights) = (BTreeMap::<i64, f64>::new(), 0.0);
    let entropy = |(before, sample): (usize, &f64)| {
        let count = bins.entry(((sample / middle).ln() / width.ln_1p()).round() as i64).or_default();
        weights += weight(*count + 1.0) - weight(*count);
        *count += 1.0;
        let total = (before + 1) as f64;
        total.log2() - weights / total
    };
    samples.iter().enumerate().map(entropy).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::streams::{self, SEEDS};

    fn sorted(samples: impl Iterator<Item = f64>) -> Sorted {
        Sorted::new(&samples.collect::<Vec<_>>()).unwrap()
    }

    /// In how many of 1,000 series the interval holds `truth`.
    fn covered<S: Iterator<Item = f64>>(truth: f64, tick: f64, stream: impl Fn(u64) -> S) -> usize {
        let intervals = (0..1000).map(|seed| sorted(stream(seed).take(40)).interval(tick));
        intervals.filter(|interval| (interval.low..=interval.high).contains(&truth)).count()
    }

    #[test]
    fn an_outlier_moves_neither_the_median_nor_the_spread() {
        for last in [5.0, 500.0] {
            let sorted = sorted([3.0, 1.0, 4.0, 2.0, last].into_iter());
            assert_eq!((sorted.median(), sorted.spread()), (3.0, 2.0 / 3.0));
        }
        assert_eq!([median(&[1.0, 3.0]), median(&[])], [Some(2.0), None]);
    }

    #[test]
    fn the_spread_of_a_normal_distribution_is_1_349_deviations() {
        assert!((sorted(streams::steady(1, 0.02).take(20_000)).spread() / 0.02 - 1.349).abs() < 0.03);
    }

    #[test]
    fn the_interval_has_the_ranks_and_the_confidence_of_the_binomial_tables() {
        for (n, expected) in [
            (1, "1 1 0.0000"),
            (5, "1 5 0.9375"),
            (6, "1 6 0.9688"),
            (10, "2 9 0.9785"),
            (20, "6 15 0.9586"),
            (100, "40 61 0.9648"),
            (10_000, "4902 5099 0.9512"),
        ] {
            let Interval { low, high, confidence } = sorted((1..=n).map(f64::from)).interval(0.0);
            assert_eq!(format!("{low} {high} {:.4}", confidence + 1e-9), expected);
        }
    }

    #[test]
    fn the_interval_holds_the_true_median_as_often_as_it_claims() {
        // With 40 samples it claims 96.2%.
        let counts = [
            covered(1.0, 0.0, |seed| streams::steady(seed, 0.05)),
            // 70% lie in the lower hump, so the median is at 5/7 of that: 0.566 deviations up.
            covered(1.0 + 0.566 * 0.01, 0.0, |seed| streams::two_humped(seed, 0.01, 0.3)),
            // Likewise 5/9 of the 90% that are no outliers: 0.140 deviations up.
            covered(1.0 + 0.140 * 0.01, 0.0, |seed| streams::with_outliers(seed, 0.01)),
        ];
        assert!(counts.iter().all(|count| (945..=980).contains(count)), "{counts:?}");
    }

    #[test]
    fn the_interval_of_a_coarse_clock_holds_a_median_that_lies_between_its_ticks() {
        let stream = |seed| streams::quantised(seed, 0.001, 0.3);
        assert_eq!([0.0, 0.3].map(|tick| covered(1.0, tick, stream)), [0, 1000]);
    }

    #[test]
    fn drift_is_found_with_its_size_and_noise_alone_is_seldom_taken_for_it() {
        let found = |stream: &mut dyn Iterator<Item = f64>| drift(&stream.take(100).collect::<Vec<_>>(), 0.005);
        for seed in SEEDS {
            // The halves' middles are at 1.025 and 1.075.
            assert!((found(&mut streams::drifting(seed, 0.005, 0.001)).unwrap() - 0.0488).abs() < 0.01);
            assert!(found(&mut streams::drifting(seed, 0.005, -0.001)).unwrap() < 0.0);
            assert_eq!(found(&mut streams::drifting(seed, 0.0, 1e-5)), None, "too small to matter");
        }
        let alarms = (0..1000).filter_map(|seed| found(&mut streams::steady(seed, 0.1))).count();
        assert!(alarms < 30, "{alarms}");
    }

    #[test]
    fn entropy_is_the_logarithm_of_the_number_of_equally_full_bins() {
        let bits = entropies(&[1.0, 1.001, 2.0, 2.001, 3.0, 3.001, 4.0, 4.001], 1.0, 0.05);
        for (at, expected) in [(0, 0.0), (1, 0.0), (3, 1.0), (5, 3_f64.log2()), (7, 2.0)] {
            assert!((bits[at] - expected).abs() < 1e-12, "{bits:?}");
        }
    }
}

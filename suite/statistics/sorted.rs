//! Order statistics: the median, quantiles, and how far the median can be trusted.

use std::borrow::Borrow;

const CONFIDENCE: f64 = 0.95;

/// At least one sample, in ascending order.
#[derive(derive_more::Deref)]
#[deref(forward)]
pub struct Sorted(Vec<f64>);

impl Sorted {
    pub fn new(samples: impl IntoIterator<Item: Borrow<f64>>) -> Option<Self> {
        let mut sorted: Vec<f64> = samples.into_iter().map(|sample| *sample.borrow()).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        (!sorted.is_empty()).then_some(Self(sorted))
    }

    /// Interpolates between the two nearest samples.
    pub fn quantile(&self, fraction: f64) -> f64 {
        let rank = fraction * (self.len() - 1) as f64;
        let (below, above) = (self[rank.floor() as usize], self[rank.ceil() as usize]);
        below + (above - below) * rank.fract()
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// The interquartile range, as a fraction of the median.
    pub fn spread(&self) -> f64 {
        (self.quantile(0.75) - self.quantile(0.25)) / self.median()
    }

    /// The closest pair of samples that holds the true median with 95% confidence, and the exact confidence. It needs no
    /// model, since the number of samples below the median is binomial. Fewer than six samples give a lower confidence.
    /// A reading stands for any time within half a `tick` of it.
    pub fn median_interval(&self, tick: f64) -> ([f64; 2], f64) {
        let n = self.len();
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
        let (low, high) = (self[outside] - tick / 2.0, self[n - 1 - outside] + tick / 2.0);
        ([low.max(0.0), high], 1.0 - 2.0 * tail)
    }
}

/// The middle value, or the mean of the middle two.
pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    Sorted::new(values).map(|sorted| sorted.median())
}

/// Estimates a standard deviation from the median of some distances from the middle, so that outliers do not widen it.
pub fn median_deviation(distances: impl IntoIterator<Item = f64>) -> Option<f64> {
    /// The ratio of the two for a normal distribution.
    const SCALE: f64 = 1.4826;
    median(distances.into_iter().map(f64::abs)).map(|distance| SCALE * distance)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::statistics::streams;

    fn sorted(samples: impl Iterator<Item = f64>) -> Sorted {
        Sorted::new(samples).unwrap()
    }

    /// In how many of 1,000 series the interval holds `truth`.
    fn covered<S: Iterator<Item = f64>>(truth: f64, tick: f64, stream: impl Fn(u64) -> S) -> usize {
        let intervals = (0..1000).map(|seed| sorted(stream(seed).take(40)).median_interval(tick));
        intervals.filter(|&([low, high], _)| (low..=high).contains(&truth)).count()
    }

    #[test]
    fn an_outlier_moves_neither_the_median_nor_the_spread() {
        for last in [5.0, 500.0] {
            let sorted = sorted([3.0, 1.0, 4.0, 2.0, last].into_iter());
            assert_eq!((sorted.median(), sorted.spread()), (3.0, 2.0 / 3.0));
        }
        assert_eq!([median([1.0, 3.0]), median([])], [Some(2.0), None]);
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
            let ([low, high], confidence) = sorted((1..=n).map(f64::from)).median_interval(0.0);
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
            // The median is at 5/9 of the 90% that are no outliers: 0.140 deviations up.
            covered(1.0 + 0.140 * 0.01, 0.0, |seed| streams::with_outliers(seed, 0.01)),
        ];
        assert!(counts.iter().all(|count| (945..=980).contains(count)), "{counts:?}");
    }

    #[test]
    fn the_interval_of_a_coarse_clock_holds_a_median_that_lies_between_its_ticks() {
        let stream = |seed| streams::quantised(seed, 0.001, 0.3);
        assert_eq!([0.0, 0.3].map(|tick| covered(1.0, tick, stream)), [0, 1000]);
    }
}

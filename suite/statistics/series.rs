//! What the order of a series of samples shows: a trend, and whether its distribution has settled.

use std::{collections::BTreeMap, iter::zip};

use super::median;

/// How far the later half's median is from the earlier half's, as a fraction of it, if that is
/// more than `least` and more than chance. The test is Cox and Stuart's: each sample of one half
/// is paired with its like in the other, and without a trend as many pairs rise as fall.
pub fn drift(samples: &[f64], least: f64) -> Option<f64> {
    /// Standard deviations: one steady series in sixty passes this.
    const SIGNIFICANT: f64 = 2.4;
    let (earlier, later) = samples.split_at(samples.len() / 2);
    let rises = zip(earlier, later).filter(|(a, b)| a < b).count() as f64;
    let falls = zip(earlier, later).filter(|(a, b)| a > b).count() as f64;
    let change = median(later.to_vec())? / median(earlier.to_vec())? - 1.0;
    (change.abs() > least && (rises - falls).abs() > SIGNIFICANT * (rises + falls).sqrt()).then_some(change)
}

/// Shannon's entropy, in bits, of the samples so far, after each one. They are counted in bins
/// whose edges are `width` apart, as a fraction, with `middle` in the middle of one.
pub fn entropies(samples: &[f64], middle: f64, width: f64) -> Vec<f64> {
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
    use crate::statistics::streams::{self, SEEDS};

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

//! Finds the two roofs of a sweep of arithmetic intensity.

/// The bytes and the FLOP of one second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Rates {
    pub bytes: f64,
    pub flops: f64,
}

/// A rate within this factor of the best is on its roof.
const NEAR: f64 = 1.15;
/// Two points show a roof if their intensities are this far apart. Nearer ones would agree on a slope too.
const APART: f64 = 1.9;

/// The best of each rate, if the sweep runs along both roofs.
pub(super) fn roofs(points: &[Rates]) -> Option<Rates> {
    let roof = |rate: fn(&Rates) -> f64| {
        let best = points.iter().map(rate).reduce(f64::max)?;
        let along = || points.iter().filter(|point| rate(point) * NEAR >= best).map(|point| point.flops / point.bytes);
        (along().reduce(f64::max)? >= APART * along().reduce(f64::min)?).then_some(best)
    };
    Some(Rates { bytes: roof(|point| point.bytes)?, flops: roof(|point| point.flops)? })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::statistics::streams::uniform;

    /// A made-up chip of 3 TB/s and 60 TFLOP/s, whose knee is rounded, with noise of ±3%.
    fn curve(seed: u64, intensities: &[u64]) -> Vec<Rates> {
        let mut random = uniform(seed);
        let point = |&intensity: &u64| {
            let noise = 0.97 + 0.06 * random();
            let seconds = (3e12_f64.powi(-4) + (intensity as f64 / 6e13).powi(4)).powf(0.25) * noise;
            Rates { bytes: seconds.recip(), flops: intensity as f64 / seconds }
        };
        intensities.iter().map(point).collect()
    }

    #[test]
    fn the_knee_is_found_through_noise() {
        for seed in 0..200 {
            for intensities in [&[1, 2, 4, 8, 16, 32, 64, 128, 256][..], &[1, 4, 16, 64, 256]] {
                let Rates { bytes, flops } = roofs(&curve(seed, intensities)).unwrap();
                assert!((bytes / 3e12 - 1.0).abs() < 0.04 && (flops / 6e13 - 1.0).abs() < 0.04, "seed {seed}");
            }
        }
    }

    #[test]
    fn a_sweep_that_misses_a_roof_shows_nothing() {
        for intensities in [&[][..], &[1, 256], &[1, 2, 4, 8], &[1, 2, 8, 9, 10], &[1, 4, 256], &[64, 128, 256, 512]] {
            assert_eq!(roofs(&curve(0, intensities)), None, "{intensities:?}");
        }
    }
}

//! Made-up streams of samples for the tests, seeded, and all about a time of 1.

use std::{iter, ops::Range};

pub const SEEDS: Range<u64> = 0..50;

/// Numbers in (0, 1), from Knuth's linear congruential generator.
pub fn uniform(seed: u64) -> impl FnMut() -> f64 {
    let mut state = seed.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((state >> 32) as f64 + 0.5) / 2_f64.powi(32)
    }
}

/// Normal, by Box and Muller's method.
pub fn steady(seed: u64, deviation: f64) -> impl Iterator<Item = f64> {
    let mut next = uniform(seed);
    iter::repeat_with(move || 1.0 + deviation * (-2.0 * next().ln()).sqrt() * (std::f64::consts::TAU * next()).cos())
}

/// Each sample is `slope` longer than the last.
pub fn drifting(seed: u64, deviation: f64, slope: f64) -> impl Iterator<Item = f64> {
    steady(seed, deviation).enumerate().map(move |(at, sample)| sample + slope * at as f64)
}

/// A `share` of the samples, at random, takes half as long again.
pub fn two_humped(seed: u64, deviation: f64, share: f64) -> impl Iterator<Item = f64> {
    let mut next = uniform(!seed);
    steady(seed, deviation).map(move |sample| if next() < share { sample + 0.5 } else { sample })
}

/// One sample in ten, at random, takes up to 100 times as long.
pub fn with_outliers(seed: u64, deviation: f64) -> impl Iterator<Item = f64> {
    let mut next = uniform(!seed);
    steady(seed, deviation).map(move |sample| if next() < 0.1 { 2.0 + 98.0 * next() } else { sample })
}

/// As a clock reads them that moves by `tick`.
pub fn quantised(seed: u64, deviation: f64, tick: f64) -> impl Iterator<Item = f64> {
    steady(seed, deviation).map(move |sample| (sample / tick).round() * tick)
}

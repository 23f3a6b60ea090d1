//! Seeded random numbers, for simulations.

use std::f64::consts::TAU;

use crossflop::internal::benchmark::scramble;

pub fn uniform(seed: u64, at: u64) -> f64 {
    ((scramble(seed, at) >> 11) as f64 + 0.5) / (1_u64 << 53) as f64
}

pub fn normal(seed: u64, at: u64) -> f64 {
    (-2.0 * uniform(seed, 2 * at).ln()).sqrt() * (TAU * uniform(seed, 2 * at + 1)).cos()
}

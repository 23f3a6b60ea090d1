//! Chooses the part of a large matrix of tests that runs by default.
//!
//! Nearly all the time goes into compiling kernels for emulators and for absent GPUs. By default each case therefore goes
//! to one of several such targets, always the same one. `CROSSFLOP_TEST_EXHAUSTIVE=1` gives every case to all of them.

use std::env;

pub fn is_exhaustive() -> bool {
    env::var_os("CROSSFLOP_TEST_EXHAUSTIVE").is_some_and(|value| !value.is_empty() && value != "0")
}

/// Whether the case at this position in its list goes to this one of so many targets.
///
/// The first cases go to one target each, in order. Later ones follow the sum of the position's digits and not its
/// remainder, because lists alternate: a remainder would give one target all the signed types, and another the unsigned.
pub fn includes(position: usize, target: usize, targets: usize) -> bool {
    if targets < 2 || is_exhaustive() {
        return true;
    }
    let digits = (0..=position.max(1).ilog(targets)).map(|place| position / targets.pow(place) % targets);
    digits.sum::<usize>() % targets == target
}

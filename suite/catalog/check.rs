//! What the checks share: a way to read outputs, and the verdicts.

use std::ops::Range;

use crossflop_backends::{Error, Float};
use rayon::prelude::*;

/// Why a job gives no figure.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Stop {
    #[error("{0}")]
    Wrong(String),
    #[error(transparent)]
    Device(#[from] Error),
}

pub trait Outputs {
    /// How often the plan ran since its inputs were put back.
    fn executions(&self) -> u32;

    /// Part of an array as the device has it now, widened exactly.
    fn read(&mut self, array: &str, range: Range<u64>) -> Result<&[f64], Error>;
}

/// The elements that a check reads at once, so that it needs little memory at any size.
pub(super) const BATCH: u64 = 1 << 21;

pub(super) fn epsilon(float: Float) -> f64 {
    match float {
        Float::F32 => f32::EPSILON.into(),
        Float::F64 => f64::EPSILON,
    }
}

/// False for a NaN, which is what an element holds until it is written.
pub(super) fn is_near(found: f64, expected: f64, tolerance: f64) -> bool {
    (found - expected).abs() <= tolerance
}

pub(super) fn mismatch(what: &str, found: f64, expected: f64) -> Stop {
    let hint = if found.is_nan() { " (never written?)" } else { "" };
    Stop::Wrong(format!("{what} is {found}{hint}, not {expected}"))
}

/// Compares every element of an array.
pub(super) fn each(
    outputs: &mut dyn Outputs,
    (array, len): (&str, u64),
    tolerance: f64,
    expected: impl Fn(u64) -> f64 + Sync,
) -> Result<(), Stop> {
    const PART: usize = 1 << 14;
    for first in (0..len).step_by(BATCH as usize) {
        let found = outputs.read(array, first..len.min(first + BATCH))?;
        let wrong = found.par_chunks(PART).enumerate().find_map_first(|(part, found)| {
            (first + (part * PART) as u64..)
                .zip(found)
                .find(|&(index, &found)| !is_near(found, expected(index), tolerance))
        });
        if let Some((index, &found)) = wrong {
            return Err(mismatch(&format!("{array}[{index}]"), found, expected(index)));
        }
    }
    Ok(())
}

/// Outputs for the tests of checks: every array has these values.
#[cfg(test)]
impl Outputs for Vec<f64> {
    fn executions(&self) -> u32 {
        1
    }

    fn read(&mut self, _: &str, range: Range<u64>) -> Result<&[f64], Error> {
        Ok(&self[range.start as usize..range.end as usize])
    }
}

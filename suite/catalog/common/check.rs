//! Compares a problem's outputs with its reference, on all cores and in batches, and words what is wrong.

use std::{cell::LazyCell, ops::Range};

use crossflop_backends::Result;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use crate::{
    benchmark::{Neighbours, Outputs, Stop, Verdict, hint, tabulate, worst},
    record::Accuracy,
};

/// The elements that a check reads at once, so that it needs little memory at any size.
pub const BATCH: u64 = 1 << 22;

/// The elements that one thread takes at once.
pub const BLOCK: usize = 1 << 14;

/// Cuts the indices under `len` into blocks, for a reference to work on in parallel.
pub fn blocks(len: u64) -> impl ParallelIterator<Item = Range<u64>> {
    let size = BLOCK as u64;
    (0..len.div_ceil(size)).into_par_iter().map(move |block| block * size..len.min((block + 1) * size))
}

pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

/// The largest magnitude among some numbers, or a NaN if there is one. Comparing bits lets the loop be vectorised.
#[inline(always)]
fn largest(numbers: impl Iterator<Item = f64>) -> f64 {
    f64::from_bits(numbers.fold(0, |most, number| most.max(number.abs().to_bits().cast_signed())).cast_unsigned())
}

/// The same for the errors of the elements from index `first` on.
#[inline(always)]
fn largest_error(first: u64, found: &[f64], expected: &impl Fn(u64) -> f64) -> f64 {
    let mut most = 0;
    for (at, &found) in found.iter().enumerate() {
        most = most.max((found - expected(first + at as u64)).abs().to_bits().cast_signed());
    }
    f64::from_bits(most.cast_unsigned())
}

/// Compares one number. `name` is called only if it is wrong.
pub fn one(name: impl FnOnce() -> String, found: f64, expected: f64, tolerance: f64) -> Verdict {
    one_among(Neighbours::default, name, found, expected, tolerance)
}

/// The same for a number among others, which are looked at only if it is wrong.
fn one_among(
    neighbours: impl FnOnce() -> Neighbours,
    name: impl FnOnce() -> String,
    found: f64,
    expected: f64,
    tolerance: f64,
) -> Verdict {
    let accuracy = Accuracy::of(found, expected, tolerance);
    if accuracy.passes() {
        return Ok(accuracy);
    }
    let hint = hint(found, expected, neighbours());
    Err(Stop::Wrong(format!("{} is {found}, not {expected}{hint}", name())))
}

/// Takes each found number with the expected one.
fn neighbours(pairs: impl Iterator<Item = (f64, f64)> + Clone) -> Neighbours {
    let typical = largest(pairs.clone().map(|(_, expected)| expected)) / 2.0;
    Neighbours { typical, largest_error: largest(pairs.map(|(found, expected)| found - expected)) }
}

/// Runs a check on each row of a tensor, which gets the row's index and numbers. The last row may be short.
/// Each thread makes its own check, which can thus keep working memory.
pub fn rows<C: FnMut(u64, &[f64]) -> Verdict>(
    outputs: &mut dyn Outputs,
    (tensor, len): (&str, u64),
    pitch: u64,
    make_check: impl Fn() -> C + Sync,
) -> Verdict {
    let batch = (BATCH / pitch).max(1) * pitch;
    worst((0..len).step_by(batch as usize).map(|first| {
        let (element, bytes) = outputs.bytes(tensor, first..len.min(first + batch))?;
        let (size, state) = (element.bytes() as usize, || (vec![0.0; pitch as usize], make_check()));
        let rows = bytes.par_chunks(pitch as usize * size).with_min_len(BLOCK.div_ceil(pitch as usize)).enumerate();
        let verdicts = rows.map_init(state, |(found, check), (below, bytes)| {
            let found = &mut found[..bytes.len() / size];
            element.widen(bytes, found);
            check(first / pitch + below as u64, found)
        });
        verdicts.reduce(|| Ok(Accuracy::EXACT), |earlier, later| worst([earlier, later]))
    }))
}

/// Compares every element of a tensor with a function of its flat index.
pub fn each(
    outputs: &mut dyn Outputs,
    (tensor, len): (&str, u64),
    tolerance: f64,
    expected: impl Fn(u64) -> f64 + Sync,
) -> Verdict {
    const PART: u64 = 1 << 10;
    let level = Level::new();
    let check = |part: u64, found: &[f64]| {
        let error = dispatch!(level, _ => largest_error(part * PART, found, &expected));
        if error <= tolerance {
            return Ok(Accuracy { error, allowed: tolerance });
        }
        let around = || neighbours(found.iter().copied().zip((part * PART..).map(&expected)));
        let compare =
            |(index, &found)| one_among(around, || format!("{tensor}[{index}]"), found, expected(index), tolerance);
        worst((part * PART..).zip(found).map(compare))
    };
    rows(outputs, (tensor, len), PART, || &check)
}

/// The check that a whole tensor has the numbers that `reference` lists. That runs once, when it is first needed.
pub fn against<T: Copy + Into<f64> + Sync>(
    tensor: &'static str,
    tolerance: f64,
    reference: impl FnOnce() -> Vec<T>,
) -> impl Fn(&mut dyn Outputs) -> Verdict {
    let expected = LazyCell::new(reference);
    move |outputs| {
        let expected = expected.as_slice();
        each(outputs, (tensor, expected.len() as u64), tolerance, |index| expected[index as usize].into())
    }
}

/// Runs a check on each block of a tensor of integers, and gives all the results in order, or else the first failure.
/// The check gets the block's first index, the element before the block (0 for the first), and the block.
pub fn each_block<T: bytemuck::Pod + Sync, R: Send>(
    outputs: &mut dyn Outputs,
    (tensor, len): (&str, u64),
    check: impl Fn(u64, T, &[T]) -> Result<R, Stop> + Sync,
) -> Result<Vec<R>, Stop> {
    let batch = 4 * BATCH / size_of::<T>() as u64;
    let (mut results, mut last) = (Vec::new(), T::zeroed());
    for first in (0..len).step_by(batch as usize) {
        let found = outputs.elements::<T>(tensor, first..len.min(first + batch))?;
        let before = |at: usize| at.checked_sub(1).map_or(last, |at| found[at]);
        let blocks = found.par_chunks(BLOCK).enumerate();
        let verdicts = blocks.map(|(at, block)| check(first + (at * BLOCK) as u64, before(at * BLOCK), block));
        for verdict in verdicts.collect::<Vec<_>>() {
            results.push(verdict?);
        }
        last = before(found.len());
    }
    Ok(results)
}

/// Sets each element to a function of its index, in the widest vectors that the processor has.
pub fn fill(into: &mut [f64], value: impl Fn(u64) -> f64) {
    dispatch!(Level::new(), _ => tabulate(0, into, &value));
}

/// Compares every element of a tensor whose reference computes a whole row at a time. The last row may be short.
/// `tolerance` is a function of the expected value.
pub fn each_row(
    outputs: &mut dyn Outputs,
    (tensor, len): (&str, u64),
    pitch: u64,
    tolerance: impl Fn(f64) -> f64 + Sync,
    expected: impl Fn(u64, &mut [f64]) + Sync,
) -> Verdict {
    each_row_within(outputs, (tensor, len), pitch, |row, into| {
        expected(row, into);
        &tolerance
    })
}

/// The same where the tolerance differs from row to row, so that `expected` also gives that.
pub fn each_row_within<T: Fn(f64) -> f64>(
    outputs: &mut dyn Outputs,
    (tensor, len): (&str, u64),
    pitch: u64,
    expected: impl Fn(u64, &mut [f64]) -> T + Sync,
) -> Verdict {
    let (level, expected) = (Level::new(), &expected);
    rows(outputs, (tensor, len), pitch, || {
        let (mut right, mut worst_share) = (vec![0.0; pitch as usize], -1.0);
        move |row: u64, found: &[f64]| {
            let tolerance = expected(row, &mut right[..found.len()]);
            // This gives an error as a share of its tolerance.
            let share = |(found, &right): (&f64, &f64)| (found - right) / tolerance(right).max(f64::MIN_POSITIVE);
            // Only a row that is worse than this thread's earlier ones is compared number by number.
            let pairs = || found.iter().zip(&right);
            let share = dispatch!(level, _ => largest(pairs().map(share)));
            if share <= worst_share {
                return Ok(Accuracy::EXACT);
            }
            worst_share = share;
            let compare = |(at, (&found, &expected))| {
                one_among(
                    || neighbours(pairs().map(|(&found, &right)| (found, right))),
                    || format!("{tensor}[{at}]"),
                    found,
                    expected,
                    tolerance(expected),
                )
            };
            worst((row * pitch..).zip(pairs()).map(compare))
        }
    })
}

/// Outputs for the tests of checks, in which every tensor has these f64 or u32 values.
#[cfg(test)]
impl<T: bytemuck::Pod> Outputs for Vec<T> {
    fn executions(&self) -> u32 {
        1
    }

    fn bytes(&mut self, _: &str, range: Range<u64>) -> Result<(crossflop_backends::Element, &[u8])> {
        use crossflop_backends::Element::{F64, U32};
        let element = if size_of::<T>() == 8 { F64 } else { U32 };
        Ok((element, bytemuck::cast_slice(&self[range.start as usize..range.end as usize])))
    }

    fn whole(&mut self, _: &str) -> Result<Vec<u8>> {
        Ok(bytemuck::cast_slice(self).into())
    }

    fn initial(&mut self, tensor: &str) -> Result<Vec<u8>> {
        self.whole(tensor)
    }
}

//! What the checks share: a way to read outputs, and the verdicts.

use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::{Accuracy, Outputs, Stop, tabulate};

/// The elements that a check reads at once, so that it needs little memory at any size.
pub(super) const BATCH: u64 = 1 << 22;

pub(super) fn mismatch(what: &str, found: f64, expected: f64) -> Stop {
    let hint = if found.is_nan() { " (never written?)" } else { "" };
    Stop::Wrong(format!("{what} is {found}{hint}, not {expected}"))
}

/// The largest size among some numbers, or a NaN if there is one. It compares their bits, so that it is vectorised.
#[inline(always)]
fn largest(numbers: impl Iterator<Item = f64>) -> f64 {
    f64::from_bits(numbers.fold(0, |most, number| most.max(number.abs().to_bits().cast_signed())).cast_unsigned())
}

#[inline(always)]
fn largest_error(first: u64, found: &[f64], expected: &impl Fn(u64) -> f64) -> f64 {
    let mut most = 0;
    for (at, &found) in found.iter().enumerate() {
        most = most.max((found - expected(first + at as u64)).abs().to_bits().cast_signed());
    }
    f64::from_bits(most.cast_unsigned())
}

/// The first failure among the verdicts on the parts of an array, or else the worst of them.
pub(super) fn worst(verdicts: impl IntoIterator<Item = Result<Accuracy, Stop>>) -> Result<Accuracy, Stop> {
    verdicts.into_iter().try_fold(Accuracy::EXACT, |worst, verdict| Ok(worst.worse(verdict?)))
}

/// Compares one number. `name` is called only if it is wrong.
pub(super) fn one(name: impl FnOnce() -> String, found: f64, expected: f64, tolerance: f64) -> Result<Accuracy, Stop> {
    let accuracy = Accuracy::of(found, expected, tolerance);
    if accuracy.passes() { Ok(accuracy) } else { Err(mismatch(&name(), found, expected)) }
}

/// Compares every element of an array.
pub(super) fn each(
    outputs: &mut dyn Outputs,
    (array, len): (&str, u64),
    tolerance: f64,
    expected: impl Fn(u64) -> f64 + Sync,
) -> Result<Accuracy, Stop> {
    const BLOCK: usize = 1 << 10;
    let level = Level::new();
    worst((0..len).step_by(BATCH as usize).map(|first| {
        let (ty, bytes) = outputs.bytes(array, first..len.min(first + BATCH))?;
        let size = ty.bytes() as usize;
        let verdicts = bytes.par_chunks(BLOCK * size).with_min_len(16).enumerate().map(|(block, bytes)| {
            let (first, found) = (first + (block * BLOCK) as u64, &mut [0.0; BLOCK][..bytes.len() / size]);
            ty.widen(bytes, found);
            let error = dispatch!(level, _ => largest_error(first, found, &expected));
            if error <= tolerance {
                return Ok(Accuracy { error, allowed: tolerance });
            }
            let compare = |(index, &found)| one(|| format!("{array}[{index}]"), found, expected(index), tolerance);
            worst((first..).zip(&*found).map(compare))
        });
        worst(verdicts.collect::<Vec<_>>())
    }))
}

/// Sets each element to a function of its place, in the widest vectors that the processor has.
pub(super) fn work_out(into: &mut [f64], value: impl Fn(u64) -> f64) {
    dispatch!(Level::new(), _ => tabulate(0, into, &value));
}

/// Compares every element of an array whose rows are worked out whole. The last row may be short.
/// `tolerance` is given the expected value.
pub(super) fn each_row(
    outputs: &mut dyn Outputs,
    (array, len): (&str, u64),
    pitch: u64,
    tolerance: impl Fn(f64) -> f64 + Sync,
    expected: impl Fn(u64, &mut [f64]) + Sync,
) -> Result<Accuracy, Stop> {
    let (level, batch) = (Level::new(), (BATCH / pitch).max(1) * pitch);
    let share = |(found, &right): (&f64, &f64)| (found - right) / tolerance(right).max(f64::MIN_POSITIVE);
    worst((0..len).step_by(batch as usize).map(|first| {
        let (ty, bytes) = outputs.bytes(array, first..len.min(first + batch))?;
        let (size, room) = (ty.bytes() as usize, || ([(); 2].map(|()| vec![0.0; pitch as usize]), -1.0));
        let rows = bytes.par_chunks(pitch as usize * size).enumerate();
        let verdicts = rows.map_init(room, |(room, worst_share), (below, bytes)| {
            let row = first / pitch + below as u64;
            let [found, right] = room.each_mut().map(|values| &mut values[..bytes.len() / size]);
            ty.widen(bytes, found);
            expected(row, right);
            // Only a row that is worse than this thread's earlier ones is gone through number by number.
            let pairs = || found.iter().zip(&*right);
            let share = dispatch!(level, _ => largest(pairs().map(share)));
            if share <= *worst_share {
                return None;
            }
            *worst_share = share;
            let compare = |(at, (&found, &right))| one(|| format!("{array}[{at}]"), found, right, tolerance(right));
            Some(worst((row * pitch..).zip(pairs()).map(compare)))
        });
        worst(verdicts.flatten().collect::<Vec<_>>())
    }))
}

/// Outputs for the tests of checks, in which every tensor has these f64 or u32 values.
#[cfg(test)]
impl<T: bytemuck::Pod> Outputs for Vec<T> {
    fn executions(&self) -> u32 {
        1
    }

    fn bytes(&mut self, _: &str, range: std::ops::Range<u64>) -> crossflop_backends::Result<(super::Element, &[u8])> {
        let element = if size_of::<T>() == 8 { super::Element::F64 } else { super::Element::U32 };
        Ok((element, bytemuck::cast_slice(&self[range.start as usize..range.end as usize])))
    }

    fn read(&mut self, tensor: &str, range: std::ops::Range<u64>) -> crossflop_backends::Result<&[f64]> {
        Ok(bytemuck::cast_slice(self.bytes(tensor, range)?.1))
    }

    fn whole(&mut self, _: &str) -> crossflop_backends::Result<Vec<u8>> {
        Ok(bytemuck::cast_slice(self).into())
    }

    fn initial(&mut self, tensor: &str) -> crossflop_backends::Result<Vec<u8>> {
        self.whole(tensor)
    }
}

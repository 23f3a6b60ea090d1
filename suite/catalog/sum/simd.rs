//! `dot` and `reduce` on the CPU.
//!
//! Halves are summed apart, by whichever thread is free, down to blocks that four vector
//! accumulators sweep. The tree also keeps the rounding error small.

use std::sync::Arc;

use crossflop_backends::HostFunction;
use fearless_simd::{Level, dispatch, prelude::*};

use crate::catalog::host::Element;

const BLOCK: usize = 1 << 17;
const ACCUMULATORS: usize = 4;

#[inline(always)]
fn block<S: Simd, T: Element>(simd: S, a: &[T], b: Option<&[T]>) -> T {
    let lanes = T::Native::<S>::LEN;
    let step = ACCUMULATORS * lanes;
    let load = |part: &[T], k: usize| T::Native::<S>::from_slice(simd, &part[k * lanes..][..lanes]);
    let mut sums = [T::Native::<S>::splat(simd, T::default()); ACCUMULATORS];
    for (at, a) in a.chunks_exact(step).enumerate() {
        let b = b.map(|b| &b[at * step..][..step]);
        for (k, sum) in sums.iter_mut().enumerate() {
            *sum = match b {
                Some(b) => load(a, k).mul_add(load(b, k), *sum),
                None => load(a, k) + *sum,
            };
        }
    }
    let swept = ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum();
    (a.len() / step * step..a.len()).fold(swept, |sum, i| sum + b.map_or(a[i], |b| a[i] * b[i]))
}

fn tree<T: Element>(level: Level, a: &[T], b: Option<&[T]>) -> T {
    if a.len() <= BLOCK {
        return dispatch!(level, simd => block(simd, a, b));
    }
    let half = (a.len() / 2).next_multiple_of(BLOCK);
    let (left, right) = rayon::join(
        || tree(level, &a[..half], b.map(|b| &b[..half])),
        || tree(level, &a[half..], b.map(|b| &b[half..])),
    );
    left + right
}

/// Sums one input, or the products of two.
pub(super) fn kernel<T: Element>() -> HostFunction {
    let level = Level::new();
    Arc::new(move |inputs, outputs| {
        let sum: T = tree(level, bytemuck::cast_slice(inputs[0]), inputs.get(1).map(|b| bytemuck::cast_slice(b)));
        bytemuck::cast_slice_mut(outputs[0])[0] = sum;
    })
}

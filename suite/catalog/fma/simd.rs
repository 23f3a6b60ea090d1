//! `fma` on the CPU.
//!
//! Where the speed comes from: a pair is one chain of dependent FMAs, so a core keeps as many
//! vectors of pairs going as its registers hold.

use std::{array, hint::black_box, sync::Arc};

use crossflop_backends::HostFunction;
use fearless_simd::{Level, dispatch, prelude::*};
use rayon::prelude::*;

use super::E;
use crate::catalog::host::{Element, has_32_registers};

/// A task's pairs: a multiple of those that any core keeps going at once.
const TASK: usize = 7 * 12 * 16;
const WIDEST: usize = 12 * 16;

#[inline(always)]
fn turn<S: Simd, T: Element, const VECTORS: usize>(
    simd: S,
    iterations: u64,
    [x_out, y_out]: [&mut [T]; 2],
    [x, y]: [&[T]; 2],
) {
    let lanes = T::Native::<S>::LEN;
    // Were `e` known, the compiler could turn each FMA into something cheaper.
    let e = T::Native::<S>::splat(simd, black_box(T::from_f64(E)));
    for first in (0..x.len()).step_by(VECTORS * lanes) {
        let part = first..x.len().min(first + VECTORS * lanes);
        let [mut x, mut y] = [x, y].map(|from| {
            let mut padded = [T::default(); WIDEST];
            padded[..part.len()].copy_from_slice(&from[part.clone()]);
            padded
        });
        let load = |from: &[T]| {
            array::from_fn::<_, VECTORS, _>(|k| T::Native::<S>::from_slice(simd, &from[k * lanes..][..lanes]))
        };
        let (mut xs, mut ys) = (load(&x), load(&y));
        for _ in 0..iterations {
            for k in 0..VECTORS {
                xs[k] = ys[k].mul_add(e, xs[k]);
            }
            for k in 0..VECTORS {
                ys[k] = xs[k].mul_add(-e, ys[k]);
            }
        }
        for k in 0..VECTORS {
            xs[k].store_slice(&mut x[k * lanes..][..lanes]);
            ys[k].store_slice(&mut y[k * lanes..][..lanes]);
        }
        x_out[part.clone()].copy_from_slice(&x[..part.len()]);
        y_out[part.clone()].copy_from_slice(&y[..part.len()]);
    }
}

#[inline(always)]
fn task<S: Simd, T: Element>(simd: S, iterations: u64, outputs: [&mut [T]; 2], inputs: [&[T]; 2]) {
    if has_32_registers(T::Native::<S>::LEN * size_of::<T>()) {
        turn::<S, T, 12>(simd, iterations, outputs, inputs);
    } else {
        turn::<S, T, 7>(simd, iterations, outputs, inputs);
    }
}

pub(super) fn kernel<T: Element>(iterations: u64) -> HostFunction {
    let level = Level::new();
    Arc::new(move |inputs, outputs| {
        let ([x, y], [x_out, y_out]) = (inputs, outputs) else { return };
        let [x, y] = [x, y].map(|bytes| bytemuck::cast_slice::<u8, T>(bytes).par_chunks(TASK));
        let [x_out, y_out] = [x_out, y_out].map(|bytes| bytemuck::cast_slice_mut::<u8, T>(bytes).par_chunks_mut(TASK));
        (x_out, y_out, x, y)
            .into_par_iter()
            .for_each(|(x_out, y_out, x, y)| dispatch!(level, simd => task(simd, iterations, [x_out, y_out], [x, y])));
    })
}

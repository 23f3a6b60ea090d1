//! `gemm` on the CPU, after Goto and van de Geijn.
//!
//! Where the speed comes from: B is packed into panels a few vectors wide, and a thread packs a
//! band of A. A slice of a panel then stays in the first cache while the band passes over it, six
//! rows at a time, with that tile of C in registers. The packing is timed too.

use std::{array, sync::Arc};

use crossflop_backends::HostFunction;
use fearless_simd::{Level, dispatch, prelude::*};
use rayon::prelude::*;

use crate::catalog::host::has_32_registers;

const ROWS: usize = 6;
const BAND: usize = 8 * ROWS;
const DEPTH: usize = 128;
/// Four vectors of AVX-512. Every panel's width divides it.
const WIDEST: usize = 64;

pub(super) fn panels_len(n: usize) -> usize {
    n * n.next_multiple_of(WIDEST)
}

/// The vectors across a tile: with six rows, as many as leave registers for the operands.
const fn vectors<S: Simd>() -> usize {
    if has_32_registers(4 * S::f32s::LEN) { 4 } else { 2 }
}

fn panel_width<S: Simd>(_: S) -> usize {
    vectors::<S>() * S::f32s::LEN
}

/// `strip` has, for each step in depth, a value from each of six rows of A.
#[inline(always)]
fn tile<S: Simd, const VECTORS: usize>(simd: S, strip: &[[f32; ROWS]], panel: &[f32]) -> [[S::f32s; VECTORS]; ROWS] {
    let lanes = S::f32s::LEN;
    let mut sums = [[S::f32s::splat(simd, 0.0); VECTORS]; ROWS];
    for (a, b) in strip.iter().zip(panel.chunks_exact(VECTORS * lanes)) {
        let b: [_; VECTORS] = array::from_fn(|v| S::f32s::from_slice(simd, &b[v * lanes..][..lanes]));
        for row in 0..ROWS {
            let a = S::f32s::splat(simd, a[row]);
            for v in 0..VECTORS {
                sums[row][v] = a.mul_add(b[v], sums[row][v]);
            }
        }
    }
    sums
}

/// Computes up to `BAND` rows of C from the same rows of A.
#[inline(always)]
fn band<S: Simd, const VECTORS: usize>(simd: S, n: usize, a: &[f32], panels: &[f32], c: &mut [f32]) {
    let (lanes, width) = (S::f32s::LEN, panel_width(simd));
    let mut strips = [[[0.0; ROWS]; DEPTH]; BAND / ROWS];
    c.fill(0.0);
    for near in (0..n).step_by(DEPTH) {
        let depth = DEPTH.min(n - near);
        for (row, a) in a.chunks(n).enumerate() {
            strips[row / ROWS].iter_mut().zip(&a[near..][..depth]).for_each(|(step, &a)| step[row % ROWS] = a);
        }
        for (left, panel) in (0..n).step_by(width).zip(panels.chunks(n * width)) {
            for (strip, c) in strips.iter().zip(c.chunks_mut(ROWS * n)) {
                let sums = tile::<S, VECTORS>(simd, &strip[..depth], &panel[near * width..]);
                for (sums, c) in sums.iter().zip(c.chunks_mut(n)) {
                    for (sum, c) in sums.iter().zip(c[left..].chunks_mut(lanes)) {
                        if c.len() == lanes {
                            (S::f32s::from_slice(simd, c) + *sum).store_slice(c);
                        } else {
                            c.iter_mut().zip(sum.as_slice()).for_each(|(c, sum)| *c += sum);
                        }
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn any_band<S: Simd>(simd: S, n: usize, a: &[f32], panels: &[f32], c: &mut [f32]) {
    if vectors::<S>() == 4 { band::<S, 4>(simd, n, a, panels, c) } else { band::<S, 2>(simd, n, a, panels, c) }
}

/// Lays the columns of B out as panels, row after row, with zeroes past its edge.
fn pack(n: usize, width: usize, b: &[f32], panels: &mut [f32]) {
    panels.par_chunks_mut(n * width).zip((0..n).into_par_iter().step_by(width)).for_each(|(panel, left)| {
        let valid = width.min(n - left);
        for (to, row) in panel.chunks_mut(width).zip(b.chunks(n)) {
            to[..valid].copy_from_slice(&row[left..][..valid]);
            to[valid..].fill(0.0);
        }
    });
}

pub(super) fn kernel(n: usize) -> HostFunction {
    let level = Level::new();
    Arc::new(move |inputs, outputs| {
        let ([a, b], [c, panels]) = (inputs, outputs) else { return };
        let [a, b] = [a, b].map(|bytes| bytemuck::cast_slice::<u8, f32>(bytes));
        let [c, panels] = [c, panels].map(|bytes| bytemuck::cast_slice_mut::<u8, f32>(bytes));
        pack(n, dispatch!(level, simd => panel_width(simd)), b, panels);
        // Narrower bands, if whole ones would leave threads idle.
        let rows = n.div_ceil(rayon::current_num_threads()).next_multiple_of(ROWS).min(BAND);
        let bands = c.par_chunks_mut(rows * n).zip(a.par_chunks(rows * n));
        bands.for_each(|(c, a)| dispatch!(level, simd => any_band(simd, n, a, panels, c)));
    })
}

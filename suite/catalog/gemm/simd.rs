//! `gemm` on the CPU, after Goto and van de Geijn.
//!
//! Where the speed comes from: B is packed into blocks that fit the second cache, each made of panels
//! a few vectors wide. Six rows of A stay in the first cache while a block passes them, with their
//! tile of C in registers, and C is gone over along its rows. The packing is timed too.

use std::{array, sync::Arc};

use crossflop_backends::HostFunction;
use fearless_simd::{Level, dispatch, prelude::*};
use rayon::prelude::*;

use crate::catalog::host::has_32_registers;

const ROWS: usize = 6;
/// The most rows of a task. Each task reads all of B.
const BAND: usize = 32 * ROWS;
/// Of a block. Every panel's width divides the second.
const DEPTH: usize = 256;
const WIDTH: usize = 256;

pub(super) fn packed_len(n: usize) -> usize {
    n * n.next_multiple_of(WIDTH)
}

/// The vectors across a tile: with six rows, as many as leave registers for the operands.
const fn vectors<S: Simd>() -> usize {
    if has_32_registers(4 * S::f32s::LEN) { 4 } else { 2 }
}

type Strip = [[f32; DEPTH]; ROWS];

#[inline(always)]
fn tile<S: Simd, const VECTORS: usize>(simd: S, strip: &Strip, panel: &[f32]) -> [[S::f32s; VECTORS]; ROWS] {
    let (lanes, width) = (S::f32s::LEN, VECTORS * S::f32s::LEN);
    let mut sums = [[S::f32s::splat(simd, 0.0); VECTORS]; ROWS];
    for (k, b) in (0..DEPTH).zip(panel.chunks_exact(width)) {
        let b: [_; VECTORS] = array::from_fn(|v| S::f32s::from_slice(simd, &b[v * lanes..][..lanes]));
        for row in 0..ROWS {
            let a = S::f32s::splat(simd, strip[row][k]);
            for v in 0..VECTORS {
                sums[row][v] = a.mul_add(b[v], sums[row][v]);
            }
        }
    }
    sums
}

/// Adds a tile to the rows of C from column `left` on. The first slice in depth replaces what is there.
#[inline(always)]
fn put<S: Simd, const VECTORS: usize>(
    simd: S,
    sums: [[S::f32s; VECTORS]; ROWS],
    (n, left, is_first): (usize, usize, bool),
    c: &mut [f32],
) {
    let lanes = S::f32s::LEN;
    if c.len() == ROWS * n && left + VECTORS * lanes <= n {
        for (row, sums) in sums.into_iter().enumerate() {
            for (sum, c) in sums.into_iter().zip(c[row * n + left..][..VECTORS * lanes].chunks_exact_mut(lanes)) {
                (if is_first { sum } else { sum + S::f32s::from_slice(simd, c) }).store_slice(c);
            }
        }
        return;
    }
    for (sums, c) in sums.into_iter().zip(c.chunks_mut(n)) {
        for (sum, c) in sums.into_iter().zip(c[left..].chunks_mut(lanes)) {
            c.iter_mut().zip(sum.as_slice()).for_each(|(c, sum)| *c = if is_first { *sum } else { *c + sum });
        }
    }
}

/// Computes some rows of C from the same rows of A.
#[inline(always)]
fn band<S: Simd, const VECTORS: usize>(simd: S, n: usize, a: &[f32], packed: &[f32], c: &mut [f32]) {
    let (width, mut strip) = (VECTORS * S::f32s::LEN, [[0.0; DEPTH]; ROWS]);
    for (near, blocks) in (0..n).step_by(DEPTH).zip(packed.chunks(DEPTH * n.next_multiple_of(WIDTH))) {
        let depth = DEPTH.min(n - near);
        for (first, block) in (0..n).step_by(WIDTH).zip(blocks.chunks(depth * WIDTH)) {
            for (a, c) in a.chunks(ROWS * n).zip(c.chunks_mut(ROWS * n)) {
                // In place, rows that are a power of two apart would push each other out of the cache.
                strip.iter_mut().zip(a.chunks(n)).for_each(|(to, a)| to[..depth].copy_from_slice(&a[near..][..depth]));
                for (left, panel) in (first..n).step_by(width).zip(block.chunks(depth * width)) {
                    put(simd, tile::<S, VECTORS>(simd, &strip, panel), (n, left, near == 0), c);
                }
            }
        }
    }
}

#[inline(always)]
fn any_band<S: Simd>(simd: S, n: usize, a: &[f32], packed: &[f32], c: &mut [f32]) {
    if vectors::<S>() == 4 { band::<S, 4>(simd, n, a, packed, c) } else { band::<S, 2>(simd, n, a, packed, c) }
}

/// Lays out some rows of B from column `first` on, as panels. Past the edge there are zeroes.
#[inline(always)]
fn pack<S: Simd>(_: S, (n, first): (usize, usize), rows: &[f32], block: &mut [f32]) {
    let (width, depth) = (vectors::<S>() * S::f32s::LEN, rows.len() / n);
    for (k, row) in rows.chunks(n).enumerate() {
        for (panel, from) in row[first..n.min(first + WIDTH)].chunks(width).enumerate() {
            let to = &mut block[(panel * depth + k) * width..][..width];
            if from.len() == width {
                to.copy_from_slice(from);
            } else {
                to.fill(0.0);
                to[..from.len()].copy_from_slice(from);
            }
        }
    }
}

pub(super) fn kernel(n: usize) -> HostFunction {
    let level = Level::new();
    Arc::new(move |inputs, outputs| {
        let ([a, b], [c, packed]) = (inputs, outputs) else { return };
        let [a, b] = [a, b].map(|bytes| bytemuck::cast_slice::<u8, f32>(bytes));
        let [c, packed] = [c, packed].map(|bytes| bytemuck::cast_slice_mut::<u8, f32>(bytes));
        packed.par_chunks_mut(DEPTH * n.next_multiple_of(WIDTH)).zip(b.par_chunks(DEPTH * n)).for_each(|(to, rows)| {
            let blocks = to.par_chunks_mut(rows.len() / n * WIDTH).enumerate();
            blocks.for_each(|(at, block)| dispatch!(level, simd => pack(simd, (n, at * WIDTH), rows, block)));
        });
        // As many tasks for each thread.
        let rows = n.div_ceil(n.div_ceil(BAND).next_multiple_of(rayon::current_num_threads())).next_multiple_of(ROWS);
        let bands = c.par_chunks_mut(rows * n).zip(a.par_chunks(rows * n));
        bands.for_each(|(c, a)| dispatch!(level, simd => any_band(simd, n, a, packed, c)));
    })
}

//! The stream kernels on the CPU.
//!
//! Where the speed comes from: each thread sweeps one contiguous share, and on x86 an output that
//! is only written goes past the caches, which saves reading each of its lines first. On
//! Intel's cores it goes through several pages at a time.

use std::{ops::Range, sync::Arc};

use crossflop_backends::HostFunction;
use fearless_simd::{Level, dispatch, prelude::*};
use rayon::prelude::*;

use super::{Op, SCALAR};
use crate::catalog::host::{Element, share};

const PAGE_BYTES: usize = 4096;
/// What is taken from one page before the next has its turn.
const STRETCH_BYTES: usize = 256;

/// Intel's prefetcher follows each page apart, and four of them make a Xeon's copy a quarter faster than one.
fn pages_at_a_time() -> usize {
    #[cfg(target_arch = "x86_64")]
    if std::arch::x86_64::__cpuid(0).ebx.to_le_bytes() == *b"Genu" {
        return 4;
    }
    1
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn store_uncached<T: Element>(to: &mut [T], from: &[T]) {
    use std::arch::x86_64::{__m128i, _mm_stream_si128};
    let parts = bytemuck::cast_slice::<T, u8>(from).chunks_exact(16).map(bytemuck::pod_read_unaligned::<__m128i>);
    for (to, part) in bytemuck::cast_slice_mut::<T, __m128i>(to).iter_mut().zip(parts) {
        // SAFETY: `to` is an aligned vector of ours, and `sweep` fences before anything reads it.
        unsafe { _mm_stream_si128(to, part) };
    }
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn store_uncached<T: Element>(to: &mut [T], from: &[T]) {
    to.copy_from_slice(from);
}

/// Does the whole vectors of `part`, which starts at one.
#[inline(always)]
fn vectors<S: Simd, T: Element>(simd: S, op: Op, part: Range<usize>, out: &mut [T], a: &[T], b: &[T]) {
    let (out, a, b) = (&mut out[part.clone()], &a[part.clone()], &b[part]);
    let (lanes, scalars) = (T::Native::<S>::LEN, T::Native::<S>::splat(simd, T::from_f64(SCALAR)));
    let load = |part| T::Native::<S>::from_slice(simd, part);
    for (out, (a, b)) in out.chunks_exact_mut(lanes).zip(a.chunks_exact(lanes).zip(b.chunks_exact(lanes))) {
        match op {
            Op::Copy => store_uncached(out, load(a).as_slice()),
            Op::Mul => store_uncached(out, (scalars * load(a)).as_slice()),
            Op::Add => store_uncached(out, (load(a) + load(b)).as_slice()),
            Op::Triad => store_uncached(out, scalars.mul_add(load(b), load(a)).as_slice()),
            Op::Nstream => (T::Native::<S>::from_slice(simd, out) + scalars.mul_add(load(b), load(a))).store_slice(out),
        }
    }
}

#[inline(always)]
fn sweep<S: Simd, T: Element>(simd: S, (op, pages): (Op, usize), out: &mut [T], a: &[T], b: &[T]) {
    let (lanes, scalar) = (T::Native::<S>::LEN, T::from_f64(SCALAR));
    let [page, stretch] = [PAGE_BYTES, STRETCH_BYTES].map(|bytes| bytes / size_of::<T>());
    let in_turns = if pages > 1 { out.len() - out.len() % (pages * page) } else { 0 };
    for first in (0..in_turns).step_by(pages * page) {
        for within in (first..first + page).step_by(stretch) {
            for nth in 0..pages {
                let at = within + nth * page;
                vectors(simd, op, at..at + stretch, out, a, b);
            }
        }
    }
    vectors(simd, op, in_turns..out.len(), out, a, b);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE.
    unsafe {
        std::arch::x86_64::_mm_sfence();
    }
    for i in out.len() / lanes * lanes..out.len() {
        out[i] = match op {
            Op::Copy => a[i],
            Op::Mul => scalar * a[i],
            Op::Add => a[i] + b[i],
            Op::Triad => a[i] + scalar * b[i],
            Op::Nstream => out[i] + (a[i] + scalar * b[i]),
        };
    }
}

pub(super) fn kernel<T: Element>(op: Op) -> HostFunction {
    let (level, pages) = (Level::new(), pages_at_a_time());
    Arc::new(move |inputs, outputs| {
        let out: &mut [T] = bytemuck::cast_slice_mut(outputs[0]);
        // With one input, `b` is `a` again, and is never loaded.
        let [a, b]: [&[T]; 2] = [inputs[0], inputs[inputs.len() - 1]].map(bytemuck::cast_slice);
        let share = share(a.len(), PAGE_BYTES / size_of::<T>());
        (out.par_chunks_mut(share), a.par_chunks(share), b.par_chunks(share))
            .into_par_iter()
            .for_each(|(out, a, b)| dispatch!(level, simd => sweep(simd, (op, pages), out, a, b)));
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_element_is_done_once_in_either_order_on_any_processor() {
        for (pages, n) in [1, 4].into_iter().flat_map(|pages| [1, 4095, 4096, 4097, 13_331].map(|n| (pages, n))) {
            let (a, b, mut out): (Vec<_>, _, _) = ((0..n).map(|i| i as f32).collect(), vec![2.0; n], vec![1.0; n]);
            dispatch!(Level::new(), simd => sweep(simd, (Op::Nstream, pages), &mut out, &a, &b));
            assert!(out.iter().enumerate().all(|(i, &sum)| sum == (i + 7) as f32), "{pages} pages, n = {n}");
        }
    }
}

//! The stream kernels on the CPU.
//!
//! Where the speed comes from: each thread sweeps one contiguous share, and on x86 an output that
//! is only written goes past the caches, which saves reading each of its lines first.

use std::sync::Arc;

use crossflop_backends::HostFunction;
use fearless_simd::{Level, dispatch, prelude::*};
use rayon::prelude::*;

use super::{Op, SCALAR};
use crate::catalog::host::{Element, share};

/// Shares start on a multiple of this many elements, and so on a cache line.
const STEP: usize = 1024;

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

#[inline(always)]
fn sweep<S: Simd, T: Element>(simd: S, op: Op, out: &mut [T], a: &[T], b: &[T]) {
    let (lanes, scalar) = (T::Native::<S>::LEN, T::from_f64(SCALAR));
    let load = |part| T::Native::<S>::from_slice(simd, part);
    let scalars = T::Native::<S>::splat(simd, scalar);
    for (out, (a, b)) in out.chunks_exact_mut(lanes).zip(a.chunks_exact(lanes).zip(b.chunks_exact(lanes))) {
        match op {
            Op::Copy => store_uncached(out, load(a).as_slice()),
            Op::Mul => store_uncached(out, (scalars * load(a)).as_slice()),
            Op::Add => store_uncached(out, (load(a) + load(b)).as_slice()),
            Op::Triad => store_uncached(out, scalars.mul_add(load(b), load(a)).as_slice()),
            Op::Nstream => (T::Native::<S>::from_slice(simd, out) + scalars.mul_add(load(b), load(a))).store_slice(out),
        }
    }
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
    let level = Level::new();
    Arc::new(move |inputs, outputs| {
        let out: &mut [T] = bytemuck::cast_slice_mut(outputs[0]);
        // With one input, `b` is `a` again, and is never loaded.
        let [a, b]: [&[T]; 2] = [inputs[0], inputs[inputs.len() - 1]].map(bytemuck::cast_slice);
        let share = share(a.len(), STEP);
        (out.par_chunks_mut(share), a.par_chunks(share), b.par_chunks(share))
            .into_par_iter()
            .for_each(|(out, a, b)| dispatch!(level, simd => sweep(simd, op, out, a, b)));
    })
}

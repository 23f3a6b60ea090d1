//! The CPU's library variants that call other crates. The Cargo feature `cpu-libraries` holds this module.
//!
//! Most of these crates work on one thread, so each variant shares out the problem as a careful user would.

use std::{mem::MaybeUninit, ptr, sync::Arc};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use fast_transpose::{FlipMode, FlopMode, transpose_plane_f32};
use num_complex::Complex32;
use rdst::RadixSort;
use rten_simd::SimdOp;
use sprs::{CompressedStorage, CsMatViewI, prod::mul_acc_mat_vec_csr};

use super::{common::*, fft, softmax, spmv};

pub(super) fn variant_of(benchmark: &str) -> Option<Variant> {
    const CPU: &[Api] = &[Api::Cpu];
    Some(match benchmark {
        "fft" => Variant::library("rustfft", CPU, fft),
        "gemm" => Variant::library("gemm-crate", CPU, |case, plan| {
            if is_f64(&case.params) { gemm::<f64>(case, plan) } else { gemm::<f32>(case, plan) }
        })
        .taking(is_not_f16),
        "gemv" => Variant::library("gemm-crate", CPU, gemv),
        "softmax" => Variant::library("rten", CPU, softmax),
        "sort" => Variant::library("rdst", CPU, sort),
        "spmv" => Variant::library("sprs", CPU, spmv),
        "transpose" => Variant::library("fast-transpose", CPU, transpose),
        _ => return None,
    })
}

/// A step that runs `function` on the host, from N tensors of T to another.
fn call<T: Pod, const N: usize>(
    plan: &dyn PlanBuilder,
    inputs: [&str; N],
    output: &str,
    function: impl Fn([&[T]; N], &mut [T]) + Send + Sync + 'static,
) -> Result<Step> {
    let function = move |inputs: &[&[u8]], outputs: &mut [&mut [u8]]| {
        function(std::array::from_fn(|at| cast_slice(inputs[at])), cast_slice_mut(outputs[0]));
    };
    plan.call(&inputs, &[output], Arc::new(function))
}

/// Each thread has a share of the transforms, and scratch memory of its own.
fn fft(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (n, length) = (case.n(), case.count(fft::LENGTH) as usize);
    let fft = rustfft::FftPlanner::<f32>::new().plan_fft_forward(length);
    // A thread's scratch is whole cache lines, and at least one.
    let scratch_len = (fft.get_immutable_scratch_len() + 1).next_multiple_of(16);
    let share = host::share(n as usize, length);
    plan.scratch("scratch", Element::F32, 2 * scratch_len as u64 * n.div_ceil(share as u64))?;
    let function = Arc::new(move |inputs: &[&[u8]], outputs: &mut [&mut [u8]]| {
        let [out, scratch] = outputs else { return };
        let a: &[Complex32] = cast_slice(inputs[0]);
        let (out, scratch) = (cast_slice_mut(out), cast_slice_mut(scratch));
        let shares = a.par_chunks(share).zip(out.par_chunks_mut(share)).zip(scratch.par_chunks_mut(scratch_len));
        shares.for_each(|((a, out), scratch)| fft.process_immutable_with_scratch(a, out, scratch));
    });
    plan.call(&["a"], &["out", "scratch"], function)
}

fn gemm<T: Pod + From<f32>>(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let n = case.n() as usize;
    call::<T, _>(plan, ["a", "b"], "c", move |[a, b], c| {
        let (a, b, c) = (a[..n * n].as_ptr(), b[..n * n].as_ptr(), c[..n * n].as_mut_ptr());
        let (pitch, threads) = (n as isize, gemm::Parallelism::Rayon(rayon::current_num_threads()));
        let [zero, one] = [0.0, 1.0].map(T::from);
        // The crate computes c = alpha·c + beta·a·b, which is the reverse of BLAS's names.
        // SAFETY: each pointer is to n × n elements, which these strides stay within.
        unsafe {
            gemm::gemm(n, n, n, c, 1, pitch, false, a, 1, pitch, b, 1, pitch, zero, one, false, false, false, threads);
        }
    })
}

/// Each thread has a band of rows.
fn gemv(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let n = case.n() as usize;
    call::<f32, _>(plan, ["a", "x"], "y", move |[a, x], y| {
        let (band, pitch) = (host::share(n, 1), n as isize);
        y[..n].par_chunks_mut(band).zip(a.par_chunks(band * n)).for_each(|(y, a)| {
            let (m, alone) = (y.len(), gemm::Parallelism::None);
            let (y, a, x) = (y.as_mut_ptr(), a[..m * n].as_ptr(), x[..n].as_ptr());
            // SAFETY: these strides stay within m elements of y, m × n of a, and n of x.
            unsafe {
                gemm::gemm(m, 1, n, y, pitch, 1, false, a, 1, pitch, x, pitch, 1, 0.0, 1.0, false, false, false, alone);
            }
        });
    })
}

fn softmax(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let length = case.count(softmax::LENGTH) as usize;
    call::<f32, _>(plan, ["a"], "out", move |[a], out| {
        out.par_chunks_mut(length).zip(a.par_chunks(length)).for_each(|(out, a)| {
            // SAFETY: the layout is the same, and the crate writes only numbers.
            let out = unsafe { &mut *(ptr::from_mut(out) as *mut [MaybeUninit<f32>]) };
            rten_vecmath::Softmax::new(a, out).dispatch();
        });
    })
}

/// The crate sorts in place, so a copy is part of its time.
fn sort(_: &Case, plan: &mut dyn PlanBuilder) -> Result<[Step; 2]> {
    let sort = |_: &[&[u8]], outputs: &mut [&mut [u8]]| cast_slice_mut::<_, u32>(outputs[0]).radix_sort_unstable();
    Ok([plan.copy("keys", "out")?, plan.call(&[], &["out"], Arc::new(sort))?])
}

/// Many small bands of rows even out the threads' loads.
fn spmv(_: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    const BAND: usize = 1024;
    call::<f32, _>(plan, spmv::INPUTS, "y", |[offsets, columns, values, x], y| {
        let [offsets, columns] = [offsets, columns].map(cast_slice::<f32, u32>);
        y.par_chunks_mut(BAND).enumerate().for_each(|(band, y)| {
            let offsets = &offsets[band * BAND..=band * BAND + y.len()];
            let entries = offsets[0] as usize..offsets[y.len()] as usize;
            let (shape, columns, values) = ((y.len(), x.len()), &columns[entries.clone()], &values[entries]);
            // SAFETY: the pattern's offsets never fall, and the columns of a row rise and stay below n.
            let rows = unsafe { CsMatViewI::new_unchecked(CompressedStorage::CSR, shape, offsets, columns, values) };
            y.fill(0.0);
            mul_acc_mat_vec_csr(rows, x, y);
        });
    })
}

/// Each task turns a strip of columns into rows.
fn transpose(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let n = case.n() as usize;
    call::<f32, _>(plan, ["a"], "out", move |[a], out| {
        let width = host::share(n, 16).min(256);
        out.par_chunks_mut(width * n).enumerate().for_each(|(strip, rows)| {
            // The crate wants a whole pitch for each row, which the last row of a strip does not have.
            let (upper, last) = a[strip * width..].split_at((n - 1) * n);
            // The crate refuses only lengths that do not match, and then the check finds nothing written.
            transpose_plane_f32(upper, n, rows, n, rows.len() / n, n - 1, FlipMode::NoFlip, FlopMode::Flop).ok();
            rows.chunks_mut(n).zip(last).for_each(|(row, &last)| row[n - 1] = last);
        });
    })
}

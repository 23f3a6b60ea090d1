//! The plans of `gemv`.

use std::sync::Arc;

use crossflop_backends::{Api, Argument, Blas, Language, Result, Routine, Step};
use rayon::prelude::*;

use crate::catalog::{
    Case, PlanBuilder, Variant, host, ptx,
    variant::{Native, call},
    wgsl::{self, Pass},
};

const SHADER: wgsl::File = wgsl::file!("gemv");
const MODULE: &str = ptx::text!("generated/gemv");

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let (shader, lanes) = wgsl::in_rows(SHADER, case.n());
    let (size, rows) = (wgsl::workgroup_size(plan), plan.constant("ROWS", 4));
    let pass = Pass::new(shader.set("WG", size).set("ROWS", rows), (case.n().div_ceil(lanes * size) + 8) * (rows + 2))
        .arrays(&["a", "x", "y"])
        .count("n", case.n())
        .count("n^2", case.n().pow(2));
    Ok(vec![pass.dispatch(plan, [case.n().div_ceil(rows)])?])
}

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    const ROWS: u64 = 2;
    let ((entry, _), values) = (ptx::in_rows("gemv", case.n(), 4), vec![Argument::value(case.n() as u32)]);
    let kernel = Native { source: MODULE, entry, threads: 512, arrays: &["y", "a", "x"], values };
    Ok(vec![kernel.launch(Language::Ptx, plan, [case.n().div_ceil(ROWS)])?])
}

fn blas(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let routine = Blas::Gemv { n: case.n(), a: plan.span("a")?, x: plan.span("x")?, y: plan.span("y")? };
    Ok(vec![Step::Library(Routine::Blas(routine))])
}

/// The crate multiplies by a vector on one thread, so each gets a band of rows.
fn with_the_crate(n: usize, a: &[f32], x: &[f32], y: &mut [f32]) {
    let (band, pitch) = (host::share(n, 1), n as isize);
    y[..n].par_chunks_mut(band).zip(a.par_chunks(band * n)).for_each(|(y, a)| {
        let (rows, alone) = (y.len(), gemm::Parallelism::None);
        let (y, a, x) = (y.as_mut_ptr(), a[..rows * n].as_ptr(), x[..n].as_ptr());
        // SAFETY: these strides stay within `rows` elements of y, `rows` × n of a, and n of x.
        unsafe {
            gemm::gemm(rows, 1, n, y, pitch, 1, false, a, 1, pitch, x, pitch, 1, 0.0, 1.0, false, false, false, alone);
        }
    });
}

fn gemm_crate(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let n = case.n() as usize;
    let function = Arc::new(move |inputs: &[&[u8]], outputs: &mut [&mut [u8]]| {
        let [a, x] = [inputs[0], inputs[1]].map(bytemuck::cast_slice);
        with_the_crate(n, a, x, bytemuck::cast_slice_mut(outputs[0]));
    });
    Ok(vec![call(plan, &["a", "x"], &["y"], function)?])
}

pub(super) fn all() -> Vec<Variant> {
    vec![
        Variant::wgsl(&[SHADER.1], portable).tuning(&[("WG", &[64, 128, 256, 512]), ("ROWS", &[1, 2, 4, 8])]),
        Variant::ptx(&[MODULE], ptx),
        Variant::library("cublas", &[Api::Cuda], blas),
        Variant::library("rocblas", &[Api::Hip], blas),
        Variant::library("gemm-crate", &[Api::Cpu], gemm_crate),
    ]
}

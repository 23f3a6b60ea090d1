//! The plans of `transpose`.

use std::sync::Arc;

use crossflop_backends::{Api, Argument, Blas, Language, Result, Routine, Shader, Step};
use fast_transpose::{FlipMode, FlopMode, transpose_plane_f32};
use rayon::prelude::*;

use crate::catalog::{
    Case, PlanBuilder, Variant, hip, host, ptx,
    variant::{Native, call},
    wgsl::{self, Pass},
};

const SHADER: wgsl::File = wgsl::file!("transpose");
const MODULE: &str = ptx::text!("generated/transpose");
const HIP: &str = hip::text!("transpose.hip");

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    // A whole column costs a CPU a third of its speed.
    let usual_band = if plan.device().kind.is_gpu() { 0 } else { 8 };
    let (side, band) = (plan.constant("SIDE", 16), plan.constant("BAND", usual_band));
    let pass = Pass::new(Shader::new(SHADER.0, SHADER.1).set("SIDE", side).set("BAND", band), 34)
        .entry(if case.n().is_multiple_of(4) { "by_vectors" } else { "by_elements" })
        .arrays(&["a", "out"])
        .bind("a_vectors", "a")
        .bind("out_vectors", "out")
        .count("n", case.n())
        .count("n^2", case.n().pow(2));
    let (tiles, band) = (case.n().div_ceil(4 * side), band.max(1));
    Ok(vec![pass.dispatch(plan, [tiles * band, tiles.div_ceil(band)])?])
}

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let ((entry, lanes), values) = (ptx::in_rows("transpose", case.n(), 4), vec![Argument::value(case.n() as u32)]);
    let kernel = Native { source: MODULE, entry, threads: 512, arrays: &["out", "a"], values };
    Ok(vec![kernel.launch(Language::Ptx, plan, [32, 16].map(|squares| case.n().div_ceil(squares * lanes)))?])
}

fn hip(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    const TILE: u64 = 64;
    let values = vec![Argument::value(case.n() as u32)];
    let kernel = Native { source: HIP, entry: "transpose_f32".into(), threads: 256, arrays: &["out", "a"], values };
    Ok(vec![kernel.launch(Language::Hip, plan, [case.n().div_ceil(TILE); 2])?])
}

fn blas(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let routine = Blas::Transpose { n: case.n(), from: plan.span("a")?, to: plan.span("out")? };
    Ok(vec![Step::Library(Routine::Blas(routine))])
}

/// Each task turns a strip of columns into rows.
fn with_the_crate(n: usize, a: &[f32], out: &mut [f32]) {
    let width = host::share(n, 16).min(256);
    out.par_chunks_mut(width * n).enumerate().for_each(|(strip, rows)| {
        // The crate wants a whole pitch for each row, which the last row of a strip does not have.
        let (upper, last) = a[strip * width..].split_at((n - 1) * n);
        // It refuses only lengths that do not match, and then the check finds nothing written.
        transpose_plane_f32(upper, n, rows, n, rows.len() / n, n - 1, FlipMode::NoFlip, FlopMode::Flop).ok();
        rows.chunks_mut(n).zip(last).for_each(|(row, &last)| row[n - 1] = last);
    });
}

fn fast_transpose(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let n = case.n() as usize;
    let function = Arc::new(move |inputs: &[&[u8]], outputs: &mut [&mut [u8]]| {
        with_the_crate(n, bytemuck::cast_slice(inputs[0]), bytemuck::cast_slice_mut(outputs[0]));
    });
    Ok(vec![call(plan, &["a"], &["out"], function)?])
}

pub(super) fn all() -> Vec<Variant> {
    vec![
        Variant::wgsl(&[SHADER.1], portable).tuning(&[("SIDE", &[8, 16]), ("BAND", &[0, 1, 8, 32])]),
        Variant::ptx(&[MODULE], ptx),
        Variant::hip(HIP, hip),
        Variant::library("cublas", &[Api::Cuda], blas),
        Variant::library("rocblas", &[Api::Hip], blas),
        Variant::library("fast-transpose", &[Api::Cpu], fast_transpose),
    ]
}

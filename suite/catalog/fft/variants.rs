//! The plans of `fft`.

use std::{f64::consts::TAU, sync::Arc};

use crossflop_backends::{Api, Argument, Error, Fft, Language, Result, Routine, Shader, Step};
use num_complex::Complex32;
use rayon::prelude::*;
use rustfft::FftPlanner;

use super::LENGTH;
use crate::catalog::{
    Case, Contents, Element, PlanBuilder, Tensor, Variant, host, ptx,
    variant::{Native, call},
    wgsl::{self, Pass},
};

const SHADER: wgsl::File = wgsl::file!("fft");
const MODULE: &str = ptx::text!("generated/fft");

/// The points that an invocation keeps.
const HELD: u64 = 16;

/// The first quarter of the roots of unity, clockwise.
fn add_roots(length: u64, plan: &mut dyn PlanBuilder) -> Result<()> {
    let root = move |at: u64| {
        let (sin, cos) = (-TAU * (at / 2) as f64 / length as f64).sin_cos();
        (if at.is_multiple_of(2) { cos } else { sin }) as f32
    };
    plan.add(Tensor::input("roots", [2 * length / 4], Contents::of(Element::F32, root)))
}

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let length = case.count(LENGTH)?;
    add_roots(length, plan)?;
    let team = length / HELD;
    let size = plan.constant("WG", team.max(64));
    if size < team {
        return Err(Error::Unsupported(format!("a transform needs {team} invocations in one workgroup")));
    }
    let pass = Pass::new(Shader::new(SHADER.0, SHADER.1).set("LENGTH", length).set("WG", size), 256)
        .arrays(&["a", "roots", "out"])
        .count("n", case.n());
    Ok(vec![pass.dispatch(plan, wgsl::rows(case.n().div_ceil(HELD * size)))?])
}

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let length = case.count(LENGTH)?;
    add_roots(length, plan)?;
    let (entry, threads, values) = (format!("fft_{length}"), (length / HELD).max(64), vec![Argument::value(case.n())]);
    let kernel = Native { source: MODULE, entry, threads: threads as u32, arrays: &["out", "a", "roots"], values };
    Ok(vec![kernel.launch(Language::Ptx, plan, [case.n().div_ceil(HELD * threads)])?])
}

fn cufft(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let length = case.count(LENGTH)?;
    let fft = Fft { length, batch: case.n() / length, from: plan.span("a")?, to: plan.span("out")? };
    Ok(vec![Step::Library(Routine::Fft(fft))])
}

/// Each thread has a share of the transforms, and scratch of its own.
fn rustfft(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let length = case.count(LENGTH)? as usize;
    let fft = FftPlanner::<f32>::new().plan_fft_forward(length);
    // Whole cache lines, and at least one.
    let room = (fft.get_immutable_scratch_len() + 1).next_multiple_of(16);
    let share = host::share(case.n() as usize, length);
    plan.scratch("scratch", Element::F32, 2 * room as u64 * case.n().div_ceil(share as u64))?;
    let function = Arc::new(move |inputs: &[&[u8]], outputs: &mut [&mut [u8]]| {
        let [out, scratch] = outputs else { return };
        let a: &[Complex32] = bytemuck::cast_slice(inputs[0]);
        let (out, scratch) = (bytemuck::cast_slice_mut(out), bytemuck::cast_slice_mut(scratch));
        let shares = a.par_chunks(share).zip(out.par_chunks_mut(share)).zip(scratch.par_chunks_mut(room));
        shares.for_each(|((a, out), scratch)| fft.process_immutable_with_scratch(a, out, scratch));
    });
    Ok(vec![call(plan, &["a"], &["out", "scratch"], function)?])
}

pub(super) fn all() -> Vec<Variant> {
    vec![
        Variant::wgsl(&[SHADER.1], portable).tuning(&[("WG", &[32, 64, 128, 256])]),
        Variant::ptx(&[MODULE], ptx),
        Variant::library("cufft", &[Api::Cuda], cufft),
        Variant::library("rustfft", &[Api::Cpu], rustfft),
    ]
}

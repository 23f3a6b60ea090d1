//! The plans of `softmax`.

use std::{mem::MaybeUninit, ptr, sync::Arc};

use crossflop_backends::{Api, Argument, Language, Result, Step};
use rayon::prelude::*;
use rten_simd::SimdOp;

use super::LENGTH;
use crate::catalog::{
    Case, PlanBuilder, Variant, ptx,
    variant::{Native, call},
    wgsl::{self, Pass},
};

const SHADER: wgsl::File = wgsl::file!("softmax");
const MODULE: &str = ptx::text!("generated/softmax");

/// More elements than this to an invocation would spill from the registers.
const MOST_HELD: u64 = 64;

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let length = case.count(LENGTH)?;
    // A vector has to divide both.
    let (shader, lanes) = wgsl::in_rows(SHADER, length | case.n());
    // AMD's compiler keeps a mask of lanes for each load. With 64 lanes, its scalar registers hold 32 of those.
    let is_crowded = lanes == 1 && plan.device().arch.as_ref().is_some_and(|arch| arch.starts_with("gfx9"));
    let (size, most_held) =
        if is_crowded { (plan.constant("WG", 512), MOST_HELD / 2) } else { (wgsl::workgroup_size(plan), MOST_HELD) };
    let team = length.div_ceil(plan.constant("SHARE", 16)).next_power_of_two().min(size);
    let share = length.div_ceil(team * lanes);
    let held = share.min(most_held / lanes);
    let pass = Pass::new(shader.set("WG", size).set("TEAM", team).set("HELD", held), 4 * share + 20)
        .arrays(&["a", "out"])
        .count("n", case.n())
        .count("row_length", length);
    Ok(vec![pass.dispatch(plan, wgsl::rows(case.n().div_ceil(length).div_ceil(size / team)))?])
}

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    /// The elements that a thread holds. 1,024 threads hold the longest row.
    const SHARE: u64 = 32;
    let length = case.count(LENGTH)?;
    let ((entry, _), team) =
        (ptx::in_rows("softmax", length | case.n(), 4), length.div_ceil(SHARE).next_power_of_two());
    let (threads, values) = (team.max(128), [length, team].map(|count| Argument::value(count as u32)));
    let values = [Argument::value(case.n())].into_iter().chain(values).collect();
    let kernel = Native { source: MODULE, entry, threads: threads as u32, arrays: &["out", "a"], values };
    Ok(vec![kernel.launch(Language::Ptx, plan, [case.n().div_ceil(length).div_ceil(threads / team)])?])
}

fn with_the_crate(length: usize, a: &[f32], out: &mut [f32]) {
    out.par_chunks_mut(length).zip(a.par_chunks(length)).for_each(|(out, a)| {
        // SAFETY: the layout is the same, and the crate writes only numbers.
        let out = unsafe { &mut *(ptr::from_mut(out) as *mut [MaybeUninit<f32>]) };
        rten_vecmath::Softmax::new(a, out).dispatch();
    });
}

fn rten(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let length = case.count(LENGTH)? as usize;
    let function = Arc::new(move |inputs: &[&[u8]], outputs: &mut [&mut [u8]]| {
        with_the_crate(length, bytemuck::cast_slice(inputs[0]), bytemuck::cast_slice_mut(outputs[0]));
    });
    Ok(vec![call(plan, &["a"], &["out"], function)?])
}

pub(super) fn all() -> Vec<Variant> {
    vec![
        Variant::wgsl(&[SHADER.1], portable).tuning(&[("WG", &[64, 128, 256, 512]), ("SHARE", &[8, 16, 32, 64])]),
        Variant::ptx(&[MODULE], ptx),
        Variant::library("rten", &[Api::Cpu], rten),
    ]
}

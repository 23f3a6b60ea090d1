//! The plans of `gemm`.

use std::sync::Arc;

use crossflop_backends::{Api, Argument, Blas, Element, Error, Language, Result, Routine, Shader, Step, TensorMap};

use super::simd;
use crate::catalog::{
    Axis, Case, Params, PlanBuilder, Variant,
    hip::{self, Units},
    matrices, ptx,
    variant::{Native, call},
    wgsl::{self, Pass},
};

const SHADER: wgsl::File = wgsl::file!("gemm");
const COOPERATIVE: wgsl::File = wgsl::file!("gemm_cooperative");
const MODULE: &str = ptx::text!("generated/gemm");
const HALF_MODULE: &str = ptx::text!("generated/gemm_half");
const ASYNCHRONOUS: &str = ptx::text!("generated/gemm_async");
const BY_WARPGROUPS: &str = ptx::text!("generated/gemm_warpgroup");
const HIP: &str = hip::text!("gemm.h", "gemm.hip");
const HIP_ON_MATRIX_UNITS: &str = hip::text!("matrix.h", "gemm.h", "gemm_matrix.hip");

/// In WGSL without matrix units and in PTX, the height of a workgroup's part of C.
const TILE: u64 = 128;

const ARRAYS: [&str; 3] = ["a", "b", "c"];

fn is_half(params: &Params) -> bool {
    Axis::element(params) == Element::F16
}

fn in_registers(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let (depth, stages) = (plan.constant("DEPTH", 16), plan.constant("STAGES", 1));
    let shader =
        Shader::new(SHADER.0, SHADER.1).set("T", case.element().name()).set("DEPTH", depth).set("STAGES", stages);
    // A slice is its steps, two loops over its share of vectors, the tests that end the three, and its own pass.
    let pass = Pass::new(shader, (case.n().div_ceil(depth) + 1) * (depth + depth / 4 + 4));
    Ok(vec![pass.arrays(&ARRAYS).count("n", case.n()).dispatch(plan, [case.n().div_ceil(TILE); 2])?])
}

fn on_matrix_units(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    // NVIDIA's Vulkan driver loses a fifth with the deeper slice, and its other compilers gain as much.
    let is_translated = plan.device().matrix_side.is_some() && matches!(plan.device().id.api, Api::Cuda | Api::OpenCl);
    let shipped_depth = if is_translated { 64 } else { 32 };
    let (depth, down, across) =
        (plan.constant("DEPTH", shipped_depth), plan.constant("PARTS_DOWN", 2), plan.constant("PARTS_ACROSS", 2));
    let (side, size) = (matrices::side(plan), matrices::workgroup_size(plan, down * across));
    let [height, width] = [down, across].map(|parts| parts * 4 * side);
    if [height, width].iter().any(|length| !(length * depth / 8).is_multiple_of(size)) {
        return Err(Error::Unsupported(format!("{size} invocations cannot share out a slice {depth} deep")));
    }
    let shader = matrices::shader(COOPERATIVE, plan)
        .set("WG", size)
        .set("DEPTH", depth)
        .set("PARTS_DOWN", down)
        .set("PARTS_ACROSS", across)
        .set("ALIGNED", case.n().is_multiple_of(8));
    // At worst one subgroup does every part, and a vector is fetched element by element.
    let per_slice = (height + width) * depth / 8 / size * 12 + depth / side + 4;
    let per_part = (case.n().div_ceil(depth) + 2) * per_slice + 16 * (down * across * side * side / size + 2);
    let pass = Pass::new(shader, down * across * per_part).arrays(&ARRAYS).count("n", case.n());
    Ok(vec![pass.dispatch(plan, [case.n().div_ceil(width), case.n().div_ceil(height)])?])
}

/// A block of so many threads computes so many columns of C.
fn ptx(source: &'static str, (threads, width): (u32, u64), case: &Case, plan: &dyn PlanBuilder) -> Result<Vec<Step>> {
    let ((entry, _), values) = (ptx::in_rows("gemm", case.n(), case.lanes()), vec![Argument::value(case.n() as i32)]);
    let kernel = Native { source, entry, threads, arrays: &ARRAYS, values };
    Ok(vec![kernel.launch(Language::Ptx, plan, [width, TILE].map(|side| case.n().div_ceil(side)))?])
}

fn ptx_for_any_card(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    if case.element() == Element::F16 {
        ptx(HALF_MODULE, (128, TILE), case, plan)
    } else {
        ptx(MODULE, (256, TILE), case, plan)
    }
}

fn by_warpgroups(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    /// The side of what a pair of blocks computes at a time.
    const PAIRS_TILE: u64 = 256;
    const SHARED_BYTES: u32 = 229_440;
    let tiles = case.n().div_ceil(PAIRS_TILE).pow(2);
    // No more pairs than it takes to be done in as few rounds, since the card's power is shared.
    let pairs = tiles.div_ceil(tiles.div_ceil((ptx::multiprocessors(plan) / 2).max(1)));
    let mut values = Vec::new();
    for (array, element, box_rows) in [("a", Element::F16, 128), ("b", Element::F16, 64), ("c", Element::F32, 16)] {
        values.push(Argument::TensorMap(TensorMap { span: plan.span(array)?, element, columns: case.n(), box_rows }));
    }
    values.push(Argument::value(case.n() as i32));
    let kernel = Native { source: BY_WARPGROUPS, entry: "gemm_f16".into(), threads: 384, arrays: &[], values };
    Ok(vec![kernel.with_shared(SHARED_BYTES, Language::Ptx, plan, [2 * pairs])?])
}

fn hip(source: &'static str, case: &Case, plan: &dyn PlanBuilder) -> Result<Vec<Step>> {
    const HEIGHT: u64 = 128;
    const WIDTH: u64 = 256;
    let (entry, values) = (format!("gemm_{}", case.element().name()), vec![Argument::value(case.n() as u32)]);
    let kernel = Native { source, entry, threads: 256, arrays: &ARRAYS, values };
    Ok(vec![kernel.launch(Language::Hip, plan, [case.n().div_ceil(HEIGHT) * case.n().div_ceil(WIDTH), 1])?])
}

fn hip_on(units: Units) -> Variant {
    units.variant(HIP_ON_MATRIX_UNITS, |case, plan| hip(HIP_ON_MATRIX_UNITS, case, plan))
}

fn tuned(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    plan.scratch("packed", Element::F32, simd::packed_len(case.n() as usize) as u64)?;
    Ok(vec![call(plan, &["a", "b"], &["c", "packed"], simd::kernel(case.n() as usize))?])
}

fn blas(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let (a, b, c) = (plan.span("a")?, plan.span("b")?, plan.span("c")?);
    Ok(vec![Step::Library(Routine::Blas(Blas::Gemm { inputs: case.element(), n: case.n(), a, b, c }))])
}

fn multiply_with_the_crate(n: usize, a: &[f32], b: &[f32], c: &mut [f32]) {
    let (a, b, c) = (a[..n * n].as_ptr(), b[..n * n].as_ptr(), c[..n * n].as_mut_ptr());
    let (pitch, threads) = (n as isize, gemm::Parallelism::Rayon(rayon::current_num_threads()));
    // SAFETY: each pointer is to n × n elements, which these strides stay within.
    // The crate computes c = alpha·c + beta·a·b: the reverse of BLAS's names.
    unsafe { gemm::gemm(n, n, n, c, 1, pitch, false, a, 1, pitch, b, 1, pitch, 0.0, 1.0, false, false, false, threads) }
}

fn gemm_crate(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let n = case.n() as usize;
    let function = Arc::new(move |inputs: &[&[u8]], outputs: &mut [&mut [u8]]| {
        let [a, b] = [inputs[0], inputs[1]].map(bytemuck::cast_slice);
        multiply_with_the_crate(n, a, b, bytemuck::cast_slice_mut(outputs[0]));
    });
    Ok(vec![call(plan, &["a", "b"], &["c"], function)?])
}

pub(super) fn all() -> Vec<Variant> {
    vec![
        Variant::wgsl(&[SHADER.1], in_registers).tuning(&[("DEPTH", &[8, 16, 32]), ("STAGES", &[1, 2])]),
        Variant::wgsl(&[COOPERATIVE.1], on_matrix_units).named("wgsl-cooperative").taking(is_half).tuning(&[
            ("DEPTH", &[16, 32, 64]),
            ("PARTS_ACROSS", &[2, 4]),
            ("WG", &[128, 256, 512]),
        ]),
        Variant::ptx(&[MODULE, HALF_MODULE], ptx_for_any_card),
        Variant::ptx(&[ASYNCHRONOUS], |case, plan| ptx(ASYNCHRONOUS, (256, 2 * TILE), case, plan))
            .named("ptx-async")
            .taking(|params| !is_half(params)),
        Variant::ptx(&[BY_WARPGROUPS], by_warpgroups).named("ptx-wgmma").taking(is_half),
        Variant::hip(HIP, |case, plan| hip(HIP, case, plan)).taking(|params| !is_half(params)),
        hip_on(Units::Mfma),
        hip_on(Units::Wmma).taking(is_half),
        Variant::simd(include_str!("simd.rs"), tuned).taking(|params| !is_half(params)),
        Variant::library("cublas", &[Api::Cuda], blas),
        Variant::library("rocblas", &[Api::Hip], blas),
        Variant::library("gemm-crate", &[Api::Cpu], gemm_crate).taking(|params| !is_half(params)),
    ]
}

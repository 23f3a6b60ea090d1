//! The plans of `fma`.

use crossflop_backends::{Api, Argument, Language, Result, Shader, Step};

use super::{ITERATIONS, factor, simd};
use crate::catalog::{
    Axis, Case, Element, PlanBuilder, Variant, hip, ptx,
    variant::{Native, call},
    wgsl::{self, Pass},
};

const SHADER: wgsl::File = wgsl::file!("fma");
const MODULE: &str = ptx::text!("generated/fma");
const HALF_MODULE: &str = ptx::text!("generated/fma_half");
const HIP: &str = hip::text!("fma.hip");
const ARRAYS: [&str; 4] = ["x_out", "y_out", "x", "y"];

/// e and -e, each `lanes` times over. A kernel that had to negate or repeat one would be slower.
fn factors(ty: Element, lanes: u64) -> [Vec<u8>; 2] {
    [1.0, -1.0].map(|sign| ty.encode(sign * factor(ty)).repeat(lanes as usize))
}

/// How many fours of pairs an invocation keeps going, and the turns in one pass of its main loop.
fn shape(ty: Element, plan: &dyn PlanBuilder) -> [u64; 2] {
    let device = plan.device();
    let (fours, unroll) = match (ty, device.kind.is_gpu() && !device.id.api.runs_c()) {
        // PoCL and GCC take a minute to compile as many conversions as an unrolled loop has.
        (Element::F16, false) => (2, 1),
        // Two lanes share an instruction, and an H100 has two pipes for those.
        (Element::F16, true) => (if device.id.api == Api::Vulkan { 7 } else { 6 }, 32),
        _ => (2, 32),
    };
    [plan.constant("FOURS", fours), plan.constant("UNROLL", unroll)]
}

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let (iterations, [fours, unroll]) = (case.count(ITERATIONS)?, shape(case.element(), plan));
    // Smaller workgroups end closer together, which tells where a pass takes longer.
    let is_small = plan.device().kind.is_gpu() && case.element() != Element::F32;
    let size = plan.constant("WG", if is_small { 128 } else { wgsl::usual_workgroup(plan) });
    let shader = Shader::new(SHADER.0, SHADER.1).set("T", case.element().name()).set("WG", size);
    let shader = shader.set("FOURS", fours).set("UNROLL", unroll);
    let shader = match case.element() {
        Element::I32 => shader.set("IS_INTEGER", true).set("F", "f32"),
        // Not with two fours, which is a CPU's shape: GCC does not vectorise across the casts.
        Element::F16 if fours > 2 => shader.set("Held", "vec2<u32>"),
        _ => shader,
    };
    let [e, minus_e] = factors(case.element(), 2);
    // With two fours, the main loop has none within it.
    let looped_turns = if fours == 2 && unroll > 1 { iterations % unroll } else { iterations };
    let pass = Pass::new(shader, iterations / unroll + (looped_turns + 2) * (2 * fours + 3))
        .arrays(&ARRAYS)
        .count("n", case.n())
        .count(ITERATIONS, iterations)
        .uniform("e", e)
        .uniform("minus_e", minus_e);
    Ok(vec![pass.dispatch(plan, wgsl::rows(case.n().div_ceil(4 * fours * size)))?])
}

fn native(language: Language, case: &Case, plan: &dyn PlanBuilder) -> Result<Vec<Step>> {
    // A thread keeps so many chains going, each of so many lanes.
    let (source, threads, chains, lanes) = match (language, case.element()) {
        (Language::Hip, _) => (HIP, 256, 8, 2),
        (_, Element::F16) => (HALF_MODULE, 128, 12, 2),
        _ => (MODULE, 128, 7, 1),
    };
    let [e, minus_e] = factors(case.element(), lanes).map(Argument::Value);
    let values = vec![e, minus_e, Argument::value(case.count(ITERATIONS)? as u32), Argument::value(case.n())];
    let kernel = Native { source, entry: format!("fma_{}", case.element().name()), threads, arrays: &ARRAYS, values };
    Ok(vec![kernel.launch(language, plan, [case.n().div_ceil(chains * lanes * u64::from(threads))])?])
}

fn tuned(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let (e, iterations) = (factor(case.element()), case.count(ITERATIONS)?);
    let function = match case.element() {
        Element::F64 => simd::kernel(e, iterations),
        Element::I32 => simd::kernel(e as i32, iterations),
        _ => simd::kernel(e as f32, iterations),
    };
    Ok(vec![call(plan, &ARRAYS[2..], &ARRAYS[..2], function)?])
}

pub(super) fn all() -> Vec<Variant> {
    vec![
        Variant::wgsl(&[SHADER.1], portable).tuning(&[wgsl::ANY_WORKGROUP, ("FOURS", &[2, 6, 7])]),
        Variant::ptx(&[MODULE, HALF_MODULE], |case, plan| native(Language::Ptx, case, plan)),
        Variant::hip(HIP, |case, plan| native(Language::Hip, case, plan)),
        Variant::simd(include_str!("simd.rs"), tuned).taking(|params| Axis::element(params) != Element::F16),
    ]
}

//! `fma`: the peak rate of fused multiply-adds.

mod problem;
mod simd;

use problem::{Fma, ITERATIONS, factor};

use super::common::*;

const TENSORS: [&str; 4] = ["x_out", "y_out", "x", "y"];

const SHADER: wgsl::File = wgsl::file!("fma");

// A tile counts vectors of pairs, and a thread has several of them, each a chain of dependent FMAs.
const PTX: Kernel = Kernel { module: native::ptx!("generated/fma"), threads: 128, tile: [7 * 128] };
const PTX_F16: Kernel = Kernel { module: native::ptx!("generated/fma_half"), threads: 128, tile: [12 * 128] };
const HIP: Kernel = Kernel { module: native::hip!("fma.hip"), threads: 256, tile: [8 * 256] };

/// The vectors of e and of -e. A kernel that had to negate or repeat one would be slower.
fn factors(element: Element, lanes: u64) -> [Vec<u8>; 2] {
    [1.0, -1.0].map(|sign| element.encode(sign * factor(element)).repeat(lanes as usize))
}

/// How many groups of four pairs an invocation has, and the turns in one pass of its main loop.
fn loop_shape(element: Element, plan: &dyn PlanBuilder) -> [u64; 2] {
    let device = plan.device();
    let (fours, unroll) = match (element, device.kind.is_gpu() && !device.id.api.runs_c()) {
        // PoCL and GCC take a minute to compile as many conversions as an unrolled loop has.
        (Element::F16, false) => (2, 1),
        // Two lanes share an instruction, and an H100 has two pipes for those.
        (Element::F16, true) => (if device.id.api == Api::Vulkan { 7 } else { 6 }, 32),
        _ => (2, 32),
    };
    [plan.constant("FOURS", fours), plan.constant("UNROLL", unroll)]
}

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let Fma { n, element, iterations, .. } = Fma::new(case)?;
    let [fours, unroll] = loop_shape(element, plan);
    // Smaller workgroups finish closer together, which matters in the types where each takes longer.
    let is_small = plan.device().kind.is_gpu() && element != Element::F32;
    let size = plan.constant("WG", if is_small { 128 } else { wgsl::default_workgroup_size(plan) });
    let shader = SHADER.set("T", element).set("WG", size).set("FOURS", fours).set("UNROLL", unroll);
    let shader = match element {
        Element::I32 => shader.set("IS_INTEGER", true).set("F", "f32"),
        // A CPU, which has two fours, keeps plain f16, because GCC does not vectorise across the casts.
        Element::F16 if fours > 2 => shader.set("Held", "vec2<u32>"),
        _ => shader,
    };
    let [e, minus_e] = factors(element, 2);
    // With two fours, the main loop has no loop within it.
    let looped_turns = if fours == 2 && unroll > 1 { iterations % unroll } else { iterations };
    Pass::new(shader, iterations / unroll + (looped_turns + 2) * (2 * fours + 3))
        .tensors(&TENSORS)
        .count("n", n)
        .count(ITERATIONS, iterations)
        .uniform("e", e)
        .uniform("minus_e", minus_e)
        .dispatch(plan, wgsl::grid(n.div_ceil(4 * fours * size)))
}

/// `lanes` is the width of the kernel's vectors.
fn native(kernel: Kernel, lanes: u64, case: &Case, plan: &dyn PlanBuilder) -> Result<Step> {
    let Fma { n, element, iterations, .. } = Fma::new(case)?;
    let entry = kernel.entry(&format!("fma_{element}"), &TENSORS);
    let entry = entry.arguments(factors(element, lanes).map(Argument::Value)).value(iterations as u32).value(n);
    entry.launch(plan, kernel.grid([n.div_ceil(lanes)]))
}

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    if case.element() == Element::F16 { native(PTX_F16, 2, case, plan) } else { native(PTX, 1, case, plan) }
}

fn simd(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let Fma { element, iterations, .. } = Fma::new(case)?;
    let function = match element {
        Element::F64 => simd::kernel(factor(element), iterations),
        Element::I32 => simd::kernel(factor(element) as i32, iterations),
        _ => simd::kernel(factor(element) as f32, iterations),
    };
    plan.call(&["x", "y"], &["x_out", "y_out"], function)
}

fn default_n(scale: Scale, params: &Params) -> Vec<u64> {
    vec![match (Axis::element(params), scale.kind.is_gpu()) {
        // A GPU multiplies integers at half the rate of f32 or less.
        (Element::I32, true) => scale.elements(Element::F64) / 16,
        (element, true) => scale.elements(element) / 16,
        // An emulator converts each f16 twice.
        (Element::F16, false) => 1 << 12,
        (_, false) if scale.kind == Kind::Cpu && scale.is_quick => 1 << 16,
        (_, false) => 1 << 18,
    }]
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "chains of fused multiply-adds on n pairs of numbers",
        counted: "4n * iterations FLOP, or operations in i32",
        axes: vec![
            Axis::size(default_n),
            Axis::types(&[Element::F16, Element::F32, Element::F64, Element::I32]),
            Axis::amounts(ITERATIONS, [1, 1 << 24], &[4096]),
        ],
        variants: vec![
            Variant::wgsl(&[SHADER], portable).tuning(&[wgsl::ANY_WORKGROUP, ("FOURS", &[2, 6, 7])]),
            Variant::native(&[PTX.module, PTX_F16.module], ptx),
            Variant::native(&[HIP.module], |case, plan| native(HIP, 2, case, plan)),
            Variant::simd(include_str!("simd.rs"), simd).taking(is_not_f16),
        ],
        ..Benchmark::new("fma", Group::Arithmetic, RowKind::VectorPeak, Fma::new)
    }
}

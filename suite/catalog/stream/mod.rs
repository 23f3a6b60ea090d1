//! `copy`, `mul`, `add`, `triad` and `nstream`: memory bandwidth, after McCalpin's STREAM.

mod problem;
mod simd;

use problem::{Op, SCALAR, problem};

use super::common::*;

/// The tile counts vectors of 16 bytes.
const HIP: Kernel = Kernel { module: native::hip!("stream.hip"), threads: 512, tile: [2 * 512] };

fn portable(op: Op, file: wgsl::File, case: &Case, plan: &dyn PlanBuilder) -> Result<Step> {
    let (n, element, lanes, size) = (case.n(), case.element(), case.lanes(), wgsl::workgroup_size(plan));
    let pass = Pass::new(file.vectorised(element, size), lanes).tensors(op.tensors()).count("n", n);
    pass.uniform("scalar", element.encode(SCALAR)).dispatch(plan, wgsl::grid(n.div_ceil(lanes * size)))
}

/// The bytes a second, for each multiprocessor, up to which the largest blocks keep the memory busy. A block holds its
/// place until its last load is in, so large ones have fewer loads in flight.
const LARGE_BLOCK_BANDWIDTH: f64 = 30e9;

/// The threads in a block of `copy`. Small blocks spread a short array over more multiprocessors.
fn copying_threads(case: &Case, plan: &dyn PlanBuilder) -> u64 {
    let device = plan.device();
    let is_short = case.element().bytes_for(case.n()) <= device.cache_bytes.unwrap_or(0);
    let bandwidth = device.ceilings.as_ref().and_then(|it| it.bandwidth).unwrap_or(0.0);
    if is_short || bandwidth > LARGE_BLOCK_BANDWIDTH * native::multiprocessors(plan) as f64 { 256 } else { 1024 }
}

/// Each thread takes one vector.
fn ptx(op: Op, module: Module, case: &Case, plan: &dyn PlanBuilder) -> Result<Step> {
    let threads = if op == Op::Copy { copying_threads(case, plan) } else { 1024 };
    let (n, element, kernel) = (case.n(), case.element(), Kernel { module, threads, tile: [threads] });
    let scalar = (!matches!(op, Op::Copy | Op::Add)).then(|| Argument::Value(element.encode(SCALAR)));
    let values = scalar.into_iter().chain([Argument::value(n)]);
    kernel.launch(plan, &format!("{op}_{element}"), op.tensors(), values, kernel.grid([n.div_ceil(case.lanes())]))
}

/// All the entries have the same parameters, so one with a single input gets it twice.
fn hip(op: Op, case: &Case, plan: &dyn PlanBuilder) -> Result<Step> {
    let (n, element) = (case.n(), case.element());
    let tensors = ["out", "a", op.tensors().get(2).unwrap_or(&"a")];
    let values = [Argument::Value(element.encode(SCALAR)), Argument::value(n)];
    HIP.launch(plan, &format!("{op}_{element}"), &tensors, values, HIP.grid([n.div_ceil(case.lanes())]))
}

fn simd(op: Op, case: &Case, plan: &dyn PlanBuilder) -> Result<Step> {
    let function = if case.element() == Element::F64 { simd::kernel::<f64>(op) } else { simd::kernel::<f32>(op) };
    plan.call(&op.tensors()[1..], &["out"], function)
}

fn benchmark(op: Op, summary: &'static str, counted: &'static str, file: wgsl::File, module: Module) -> Benchmark {
    let mut variants = vec![
        Variant::wgsl(&[file], move |case, plan| portable(op, file, case, plan)).tuning(&[wgsl::ANY_WORKGROUP]),
        Variant::native(&[module], move |case, plan| ptx(op, module, case, plan)),
        Variant::native(&[HIP.module], move |case, plan| hip(op, case, plan)),
        Variant::simd(include_str!("simd.rs"), move |case, plan| simd(op, case, plan)),
    ];
    if op == Op::Copy {
        variants.push(Variant::library("driver", GPU_APIS, |_, plan| plan.copy("a", "out")));
        variants.push(Variant::library("memcpy", &[Api::Cpu], |_, plan| plan.copy("a", "out")));
    }
    let size = Axis::size(|scale, case| vec![scale.for_streaming().elements(case.element())]);
    Benchmark {
        summary,
        counted,
        axes: vec![size, Axis::bandwidth_types()],
        variants,
        metered: if op == Op::Triad { Metered::Always } else { Metered::WhenSelected },
        ..Benchmark::new(&op.to_string(), Group::Bandwidth, RowKind::Stream, move |case| Ok(problem(op, case)))
    }
}

pub(super) fn benchmarks() -> Vec<Benchmark> {
    vec![
        benchmark(Op::Copy, "out = a", "2n elements", wgsl::file!("copy"), native::ptx!("copy")),
        benchmark(Op::Mul, "out = 3a", "2n elements", wgsl::file!("mul"), native::ptx!("mul")),
        benchmark(Op::Add, "out = a + b", "3n elements", wgsl::file!("add"), native::ptx!("add")),
        benchmark(Op::Triad, "out = a + 3b", "3n elements", wgsl::file!("triad"), native::ptx!("triad")),
        benchmark(Op::Nstream, "out += a + 3b", "4n elements", wgsl::file!("nstream"), native::ptx!("nstream")),
    ]
}

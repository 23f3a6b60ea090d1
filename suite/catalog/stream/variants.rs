//! The plans of the stream benchmarks.

use crossflop_backends::{Api, Argument, Language, Result, Step};

use super::{Op, SCALAR, simd};
use crate::catalog::{
    Case, Element, PlanBuilder, Variant, hip, ptx,
    variant::{GPU_APIS, Native, call, own_copy},
    wgsl::{self, Pass},
};

const HIP: &str = hip::text!("stream.hip");

fn sources(op: Op) -> (wgsl::File, &'static str) {
    match op {
        Op::Copy => (wgsl::file!("copy"), ptx::text!("copy")),
        Op::Mul => (wgsl::file!("mul"), ptx::text!("mul")),
        Op::Add => (wgsl::file!("add"), ptx::text!("add")),
        Op::Triad => (wgsl::file!("triad"), ptx::text!("triad")),
        Op::Nstream => (wgsl::file!("nstream"), ptx::text!("nstream")),
    }
}

fn portable(op: Op, file: wgsl::File, case: &Case, plan: &dyn PlanBuilder) -> Result<Step> {
    Pass::new(wgsl::vectorised(file, case, plan), case.lanes())
        .arrays(op.arrays())
        .count("n", case.n())
        .uniform("scalar", case.element().encode(SCALAR))
        .dispatch(plan, wgsl::rows(case.n().div_ceil(case.lanes() * wgsl::workgroup_size(plan))))
}

fn ptx(op: Op, source: &'static str, case: &Case, plan: &dyn PlanBuilder) -> Result<Step> {
    const THREADS: u32 = 1024;
    let scalar = (!matches!(op, Op::Copy | Op::Add)).then(|| Argument::Value(case.element().encode(SCALAR)));
    let kernel = Native {
        source,
        entry: format!("{}_{}", op.words()[0], case.element().name()),
        threads: THREADS,
        arrays: op.arrays(),
        values: scalar.into_iter().chain([Argument::value(case.n())]).collect(),
    };
    kernel.launch(Language::Ptx, plan, [case.n().div_ceil(case.lanes() * u64::from(THREADS)), 1])
}

fn hip(op: Op, case: &Case, plan: &dyn PlanBuilder) -> Result<Step> {
    const THREADS: u32 = 512;
    let kernel = Native {
        source: HIP,
        entry: format!("{}_{}", op.words()[0], case.element().name()),
        threads: THREADS,
        arrays: &["out", "a", op.arrays().get(2).unwrap_or(&"a")],
        values: vec![Argument::Value(case.element().encode(SCALAR)), Argument::value(case.n())],
    };
    kernel.launch(Language::Hip, plan, [case.n().div_ceil(2 * case.lanes() * u64::from(THREADS)), 1])
}

fn tuned(op: Op, case: &Case, plan: &dyn PlanBuilder) -> Result<Step> {
    let function = match case.element() {
        Element::F64 => simd::kernel::<f64>(op),
        _ => simd::kernel::<f32>(op),
    };
    call(plan, &op.arrays()[1..], &["out"], function)
}

fn library_copy(_: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    Ok(vec![own_copy(plan, "a", "out")?])
}

pub(super) fn of(op: Op) -> Vec<Variant> {
    let (file, source) = sources(op);
    let mut variants = vec![
        Variant::wgsl(&[file.1], move |case, plan| Ok(vec![portable(op, file, case, plan)?]))
            .tuning(&[wgsl::ANY_WORKGROUP]),
        Variant::ptx(&[source], move |case, plan| Ok(vec![ptx(op, source, case, plan)?])),
        Variant::hip(HIP, move |case, plan| Ok(vec![hip(op, case, plan)?])),
        Variant::simd(include_str!("simd.rs"), move |case, plan| Ok(vec![tuned(op, case, plan)?])),
    ];
    if op == Op::Copy {
        variants.push(Variant::library("driver", GPU_APIS, library_copy));
        variants.push(Variant::library("memcpy", &[Api::Cpu], library_copy));
    }
    variants
}

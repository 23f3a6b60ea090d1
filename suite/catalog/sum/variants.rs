//! The plans of `dot` and `reduce`. On a GPU there are two passes, both timed: workgroups write
//! partial sums, and one workgroup of `reduce` adds them up.

use crossflop_backends::{Algorithm, Api, Argument, Blas, Language, Result, Routine, Step};

use super::{Op, simd};
use crate::catalog::{
    Case, Element, PlanBuilder, Tunable, Variant, hip, ptx,
    variant::{Native, call},
    wgsl::{self, Pass},
};

const HIP: &str = hip::text!("sum.hip");

const PARTIALS: &str = "partials";

/// Enough to even out the work of the largest GPU, and few enough for one workgroup to add up.
const MOST_PARTIALS: u64 = 4096;
const ANY_PARTIALS: Tunable = ("PARTIALS", &[1024, 4096, 16_384]);

fn shader(op: Op) -> wgsl::File {
    if op == Op::Dot { wgsl::file!("dot") } else { wgsl::file!("reduce") }
}

fn module(op: Op) -> &'static str {
    if op == Op::Dot { ptx::text!("dot") } else { ptx::text!("reduce") }
}

fn portable(op: Op, case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let tile = 4 * wgsl::workgroup_size(plan) * case.lanes();
    let partials = case.n().div_ceil(tile).min(plan.constant("PARTIALS", MOST_PARTIALS));
    plan.scratch(PARTIALS, case.element(), partials)?;
    let pass = |op, n: u64, workgroups: u64| {
        // Past the tiles: up to three single vectors, and the halvings of the workgroup's sum.
        Pass::new(wgsl::vectorised(shader(op), case, plan), n.div_ceil(tile * workgroups) + 16).count("n", n)
    };
    Ok(vec![
        pass(op, case.n(), partials).bind("out", PARTIALS).arrays(op.inputs()).dispatch(plan, [partials])?,
        pass(Op::Reduce, partials, 1).bind("out", "sum").bind("a", PARTIALS).dispatch(plan, [1])?,
    ])
}

/// `most` bounds the partial sums.
fn native(language: Language, most: u64, op: Op, case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let (source, threads): (fn(Op) -> &'static str, u32) =
        if language == Language::Hip { (|_| HIP, 512) } else { (module, 1024) };
    // A thread has four loads in flight, over all its inputs.
    let tile = u64::from(threads) * case.lanes() * 4 / op.inputs().len() as u64;
    let partials = case.n().div_ceil(tile).min(most);
    plan.scratch(PARTIALS, case.element(), partials)?;
    let pass = |op, arrays: &[&str], n: u64, blocks| {
        let entry = format!("{}_{}", if op == Op::Dot { "dot" } else { "reduce" }, case.element().name());
        Native { source: source(op), entry, threads, arrays, values: vec![Argument::value(n)] }.launch(
            language,
            plan,
            [blocks, 1],
        )
    };
    let first = [&[PARTIALS], op.inputs()].concat();
    Ok(vec![pass(op, &first, case.n(), partials)?, pass(Op::Reduce, &["sum", PARTIALS], partials, 1)?])
}

fn tuned(op: Op, case: &Case, plan: &dyn PlanBuilder) -> Result<Step> {
    let function = match case.element() {
        Element::F64 => simd::kernel::<f64>(),
        _ => simd::kernel::<f32>(),
    };
    call(plan, op.inputs(), &["sum"], function)
}

fn blas(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let (x, y, sum) = (plan.span("a")?, plan.span("b")?, plan.span("sum")?);
    Ok(vec![Step::Library(Routine::Blas(Blas::Dot { element: case.element(), n: case.n(), x, y, sum }))])
}

pub(super) fn of(op: Op) -> Vec<Variant> {
    let mut variants = vec![
        Variant::wgsl(&[shader(op).1, shader(Op::Reduce).1], move |case, plan| portable(op, case, plan))
            .tuning(&[wgsl::ANY_WORKGROUP, ANY_PARTIALS]),
        Variant::ptx(&[module(op), module(Op::Reduce)], move |case, plan| {
            native(Language::Ptx, MOST_PARTIALS, op, case, plan)
        }),
        Variant::hip(HIP, move |case, plan| {
            native(Language::Hip, plan.constant("PARTIALS", MOST_PARTIALS), op, case, plan)
        })
        .tuning(&[ANY_PARTIALS]),
        Variant::simd(include_str!("simd.rs"), move |case, plan| Ok(vec![tuned(op, case, plan)?])),
        match op {
            Op::Dot => Variant::library("cublas", &[Api::Cuda], blas),
            Op::Reduce => Variant::cub(|case| Ok(Algorithm::Sum(case.element())), "a", "sum"),
        },
    ];
    variants.extend((op == Op::Dot).then(|| Variant::library("rocblas", &[Api::Hip], blas)));
    variants
}

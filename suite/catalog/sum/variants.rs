//! The plans of `dot` and `reduce`. On a GPU there are two passes, both timed: workgroups write
//! partial sums, and one workgroup of `reduce` adds them up.

use crossflop_backends::{Algorithm, Api, Argument, Blas, Language, Result, Routine, Step};

use super::{Op, simd};
use crate::catalog::{
    Case, Knob, Site, Type, Variant, hip, ptx,
    variant::{Native, call},
    wgsl::{self, Pass},
};

const HIP: &str = hip::text!("sum.hip");

const PARTIALS: &str = "partials";

/// Enough to even out the work of the largest GPU, and few enough for one workgroup to add up.
const MOST_PARTIALS: u64 = 4096;
const ANY_PARTIALS: Knob = ("PARTIALS", &[1024, 4096, 16_384]);

fn shader(op: Op) -> wgsl::File {
    if op == Op::Dot { wgsl::file!("dot") } else { wgsl::file!("reduce") }
}

fn module(op: Op) -> &'static str {
    if op == Op::Dot { ptx::text!("dot") } else { ptx::text!("reduce") }
}

fn portable(op: Op, case: &Case, site: &mut dyn Site) -> Result<Vec<Step>> {
    let tile = 4 * wgsl::workgroup_size(site) * case.lanes();
    let partials = case.n.div_ceil(tile).min(site.constant("PARTIALS", MOST_PARTIALS));
    site.scratch(PARTIALS, case.ty, partials)?;
    let pass = |op, n: u64, workgroups: u64| {
        // Past the tiles: up to three single vectors, and the halvings of the workgroup's sum.
        Pass::new(wgsl::vectorised(shader(op), case, site), n.div_ceil(tile * workgroups) + 16).count("n", n)
    };
    Ok(vec![
        pass(op, case.n, partials).bind("out", PARTIALS).arrays(op.inputs()).dispatch(site, [partials])?,
        pass(Op::Reduce, partials, 1).bind("out", "sum").bind("a", PARTIALS).dispatch(site, [1])?,
    ])
}

/// `most` bounds the partial sums.
fn native(language: Language, most: u64, op: Op, case: &Case, site: &mut dyn Site) -> Result<Vec<Step>> {
    let (source, threads): (fn(Op) -> &'static str, u32) =
        if language == Language::Hip { (|_| HIP, 512) } else { (module, 1024) };
    // A thread has four loads in flight, over all its inputs.
    let tile = u64::from(threads) * case.lanes() * 4 / op.inputs().len() as u64;
    let partials = case.n.div_ceil(tile).min(most);
    site.scratch(PARTIALS, case.ty, partials)?;
    let pass = |op, arrays: &[&str], n: u64, blocks| {
        let entry = format!("{}_{}", if op == Op::Dot { "dot" } else { "reduce" }, case.ty.name());
        Native { source: source(op), entry, threads, arrays, values: vec![Argument::value(n)] }.launch(
            language,
            site,
            [blocks, 1],
        )
    };
    let first = [&[PARTIALS], op.inputs()].concat();
    Ok(vec![pass(op, &first, case.n, partials)?, pass(Op::Reduce, &["sum", PARTIALS], partials, 1)?])
}

fn tuned(op: Op, case: &Case, site: &dyn Site) -> Result<Step> {
    let function = match case.ty {
        Type::F64 => simd::kernel::<f64>(),
        _ => simd::kernel::<f32>(),
    };
    call(site, op.inputs(), &["sum"], function)
}

fn blas(case: &Case, site: &mut dyn Site) -> Result<Vec<Step>> {
    let (x, y, sum) = (site.span("a")?, site.span("b")?, site.span("sum")?);
    Ok(vec![Step::Library(Routine::Blas(Blas::Dot { element: case.ty.float()?, n: case.n, x, y, sum }))])
}

pub(super) fn of(op: Op) -> Vec<Variant> {
    let mut variants = vec![
        Variant::wgsl(&[shader(op).1, shader(Op::Reduce).1], move |case, site| portable(op, case, site))
            .tuning(&[wgsl::ANY_WORKGROUP, ANY_PARTIALS]),
        Variant::ptx(&[module(op), module(Op::Reduce)], move |case, site| {
            native(Language::Ptx, MOST_PARTIALS, op, case, site)
        }),
        Variant::hip(HIP, move |case, site| {
            native(Language::Hip, site.constant("PARTIALS", MOST_PARTIALS), op, case, site)
        })
        .tuning(&[ANY_PARTIALS]),
        Variant::simd(include_str!("simd.rs"), move |case, site| Ok(vec![tuned(op, case, site)?])),
        match op {
            Op::Dot => Variant::library("cublas", &[Api::Cuda], blas),
            Op::Reduce => Variant::cub(|case| case.ty.float().map(Algorithm::Sum), "a", "sum"),
        },
    ];
    variants.extend((op == Op::Dot).then(|| Variant::library("rocblas", &[Api::Hip], blas)));
    variants
}

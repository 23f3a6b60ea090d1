//! `dot` and `reduce`: read bandwidth, with a sum over the whole device.
//!
//! On a GPU there are two passes, both timed: workgroups write partial sums, and one workgroup of `reduce` sums those.

mod problem;
mod simd;

use problem::{Op, Sum};

use super::common::*;

const PARTIALS: &str = "partials";

/// This many partial sums even out the work of the largest GPU, and are few enough for one workgroup to add up.
const MOST_PARTIALS: u64 = 4096;
const ANY_PARTIALS: Tunable = ("PARTIALS", &[1024, 4096, 16_384]);

// A tile counts the vectors of all the inputs together, and a thread has four such loads in flight.
const PTX_DOT: Kernel = Kernel { module: native::ptx!("dot"), threads: 1024, tile: [4 * 1024] };
const PTX_REDUCE: Kernel = Kernel { module: native::ptx!("reduce"), ..PTX_DOT };
const HIP: Kernel = Kernel { module: native::hip!("sum.hip"), threads: 512, tile: [4 * 512] };

const DOT: wgsl::File = wgsl::file!("dot");
const REDUCE: wgsl::File = wgsl::file!("reduce");

fn portable(op: Op, file: wgsl::File, case: &Case, plan: &mut dyn PlanBuilder) -> Result<[Step; 2]> {
    let (n, element, size) = (case.n(), case.element(), wgsl::workgroup_size(plan));
    let tile = 4 * size * case.lanes();
    let partials = n.div_ceil(tile).min(plan.constant("PARTIALS", MOST_PARTIALS));
    plan.scratch(PARTIALS, element, partials)?;
    let pass = |file: wgsl::File, n: u64, workgroups: u64| {
        // After its tiles, an invocation loops over up to three single vectors, and over the halvings of the sum.
        Pass::new(file.vectorised(element, size), n.div_ceil(tile * workgroups) + 16).count("n", n)
    };
    Ok([
        pass(file, n, partials).bind("out", PARTIALS).tensors(op.inputs()).dispatch(plan, [partials])?,
        pass(REDUCE, partials, 1).bind("out", "sum").bind("a", PARTIALS).dispatch(plan, [1])?,
    ])
}

/// Takes the kernels of the two passes, and the most partial sums that the first may write.
fn native(op: Op, kernels: [Kernel; 2], most: u64, case: &Case, plan: &mut dyn PlanBuilder) -> Result<[Step; 2]> {
    let (n, element, [first, second]) = (case.n(), case.element(), kernels);
    let partials = n.div_ceil(first.tile[0] * case.lanes() / op.inputs().len() as u64).min(most);
    plan.scratch(PARTIALS, element, partials)?;
    let tensors = [&[PARTIALS], op.inputs()].concat();
    Ok([
        first.entry(&format!("{op}_{element}"), &tensors).value(n).launch(plan, [partials])?,
        second.entry(&format!("reduce_{element}"), &["sum", PARTIALS]).value(partials).launch(plan, [1])?,
    ])
}

fn simd(op: Op, case: &Case, plan: &dyn PlanBuilder) -> Result<Step> {
    let function = if case.element() == Element::F64 { simd::kernel::<f64>() } else { simd::kernel::<f32>() };
    plan.call(op.inputs(), &["sum"], function)
}

fn benchmark(op: Op, summary: &'static str, counted: &'static str, file: wgsl::File, ptx: Kernel) -> Benchmark {
    let mut variants = vec![
        Variant::wgsl(&[file, REDUCE], move |case, plan| portable(op, file, case, plan))
            .tuning(&[wgsl::ANY_WORKGROUP, ANY_PARTIALS]),
        Variant::native(&[ptx.module, PTX_REDUCE.module], move |case, plan| {
            native(op, [ptx, PTX_REDUCE], MOST_PARTIALS, case, plan)
        }),
        Variant::native(&[HIP.module], move |case, plan| {
            native(op, [HIP, HIP], plan.constant("PARTIALS", MOST_PARTIALS), case, plan)
        })
        .tuning(&[ANY_PARTIALS]),
        Variant::simd(include_str!("simd.rs"), move |case, plan| simd(op, case, plan)),
    ];
    match op {
        Op::Dot => variants.extend(Variant::blas(|case, plan| {
            let [x, y, sum] = plan.spans(["a", "b", "sum"])?;
            Ok(Blas::Dot { element: case.element(), n: case.n(), x, y, sum })
        })),
        Op::Reduce => variants.push(Variant::cub(|case| Algorithm::Sum(case.element()), ["a", "sum"])),
    }
    Benchmark {
        summary,
        counted,
        axes: vec![Axis::size(|scale, params| vec![scale.elements(Axis::element(params))]), Axis::bandwidth_types()],
        variants,
        ..Benchmark::new(&op.to_string(), Group::Bandwidth, RowKind::Stream, move |case| Sum::new(op, case))
    }
}

pub(super) fn benchmarks() -> Vec<Benchmark> {
    vec![
        benchmark(Op::Dot, "the sum of a[i] * b[i]", "2n elements", DOT, PTX_DOT),
        benchmark(Op::Reduce, "the sum of a[i]", "n elements", REDUCE, PTX_REDUCE),
    ]
}

//! `dot` and `reduce`: read bandwidth, with a sum over the whole device.
//!
//! The timed inputs have both signs, which keeps rounding below one term, but lets several missing terms cancel by
//! chance. Each row is therefore also checked on inputs whose sum counts the terms.
//!
//! On a GPU, workgroups write partial sums, and one workgroup sums those: in the PTX the last one of the same launch,
//! and otherwise that of a second pass, which is timed too.

mod simd;

use std::{ops::Range, rc::Rc};

use super::common::*;

/// This many last terms are positive, so that a tail which is skipped cannot cancel itself out.
const POSITIVE_TAIL: u64 = 256;

/// With more terms, a right f32 sum could be off by as much as a missing term.
const MOST_F32_TERMS: u64 = 1 << 32;

/// f32 counts exactly up to 2^24. The margin lets terms that are added twice show as well.
const MOST_F32_ONES: u64 = (1 << 24) - (1 << 12);

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Op {
    Dot,
    Reduce,
}

impl Op {
    fn inputs(self) -> &'static [&'static str] {
        if self == Self::Dot { &["a", "b"] } else { &["a"] }
    }
}

/// The host sums in blocks, so that its own rounding stays far under the tolerance for f64.
fn reference(op: Op, n: u64, [a, b]: [Values; 2]) -> f64 {
    let term = |i| if op == Op::Dot { a.at(i) * b.at(i) } else { a.at(i) };
    check::blocks(n).map(|block| block.map(term).sum()).collect::<Vec<f64>>().into_iter().sum()
}

/// A tree's rounding grows as the root of n, to 0.04 at 2^28 in f32. The tolerance stays about 12 times that, and
/// always under 1, the least that a term adds.
fn tolerance(n: u64, element: Element) -> f64 {
    let in_f32 = ((n as f64).sqrt() / 32_768.0).clamp(1.0 / 128.0, 0.5);
    if element == Element::F64 { in_f32 / f64::from(1 << 20) } else { in_f32 }
}

/// The problem with these contents of `a` and `b`, whose sum `judge` checks.
fn summing(op: Op, n: u64, contents: [Contents; 2], judge: impl Fn(f64) -> Verdict + 'static) -> Problem {
    let element = contents[0].element;
    let inputs = op.inputs().iter().zip(contents).map(|(name, contents)| Tensor::input(name, [n], contents));
    let tensors: Vec<_> = inputs.chain([Tensor::output("sum", element, [1])]).collect();
    let bytes = Work::Bytes(op.inputs().len() as f64 * n as f64 * element.bytes() as f64);
    let work = if op == Op::Dot { vec![bytes, Work::Flops(2.0 * n as f64)] } else { vec![bytes] };
    Problem::new(tensors, work, move |outputs| {
        let ((element, bytes), mut sum) = (outputs.bytes("sum", 0..1)?, [0.0]);
        element.widen(bytes, &mut sum);
        judge(sum[0])
    })
}

/// Problems whose terms are 1 in a range and 0 elsewhere. Such a sum is exact in any order, and any missing term
/// lowers it. The ranges together cover the input.
fn counting(op: Op, n: u64, element: Element) -> Vec<Rc<Problem>> {
    let count = |ones: Range<u64>| {
        summing(op, n, [(); 2].map(|()| Contents::ones_in(element, ones.clone())), move |found| {
            let name = || format!("with terms of 1 at {ones:?} and 0 elsewhere, the sum");
            check::one(name, found, (ones.end - ones.start) as f64, 0.0)
        })
    };
    let most = if element == Element::F32 { MOST_F32_ONES } else { n };
    (0..n).step_by(most as usize).map(|start| Rc::new(count(start..n.min(start + most)))).collect()
}

fn problem(op: Op, case: &Case) -> Result<Problem> {
    let element = case.element();
    let most = if element == Element::F32 { MOST_F32_TERMS } else { u64::MAX };
    let n = case.n_up_to(most, "a longer f32 sum cannot be checked")?;
    let values = Values::streams(case.seed, element).map(|it| it.positive_from(n.saturating_sub(POSITIVE_TAIL)));
    let expected = LazyCell::new(move || reference(op, n, values));
    let judge = move |found| check::one(|| "the sum".into(), found, *expected, tolerance(n, element));
    Ok(Problem { extra_checks: counting(op, n, element), ..summing(op, n, values.map(Contents::from), judge) })
}

const PARTIALS: &str = "partials";

/// This many partial sums even out the work of the largest GPU, and are few enough for one workgroup to add up. The PTX
/// can take no more.
const MOST_PARTIALS: u64 = 4096;
const ANY_PARTIALS: Tunable = ("PARTIALS", &[1024, 4096, 16_384]);

// A tile counts the vectors of all the inputs together.
const PTX: Kernel = Kernel { module: native::ptx!("generated/sum"), threads: 512, tile: [8 * 512] };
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

fn tiles(op: Op, kernel: Kernel, case: &Case) -> u64 {
    case.n().div_ceil(kernel.tile[0] * case.lanes() / op.inputs().len() as u64)
}

fn ptx(op: Op, case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (element, blocks) = (case.element(), tiles(op, PTX, case).min(MOST_PARTIALS));
    plan.flags(PARTIALS, element.bytes_for(blocks) / 4)?;
    let tensors = [&["sum"], op.inputs(), &[PARTIALS]].concat();
    PTX.launch(plan, &format!("{op}_{element}"), &tensors, [Argument::value(case.n())], [blocks])
}

fn hip(op: Op, case: &Case, plan: &mut dyn PlanBuilder) -> Result<[Step; 2]> {
    let (element, partials) = (case.element(), tiles(op, HIP, case).min(plan.constant("PARTIALS", MOST_PARTIALS)));
    plan.scratch(PARTIALS, element, partials)?;
    let tensors = [&[PARTIALS], op.inputs()].concat();
    Ok([
        HIP.launch(plan, &format!("{op}_{element}"), &tensors, [Argument::value(case.n())], [partials])?,
        HIP.launch(plan, &format!("reduce_{element}"), &["sum", PARTIALS], [Argument::value(partials)], [1])?,
    ])
}

fn simd(op: Op, case: &Case, plan: &dyn PlanBuilder) -> Result<Step> {
    let function = if case.element() == Element::F64 { simd::kernel::<f64>() } else { simd::kernel::<f32>() };
    plan.call(op.inputs(), &["sum"], function)
}

fn benchmark(op: Op, summary: &'static str, counted: &'static str, file: wgsl::File) -> Benchmark {
    let mut variants = vec![
        Variant::wgsl(&[file, REDUCE], move |case, plan| portable(op, file, case, plan))
            .tuning(&[wgsl::ANY_WORKGROUP, ANY_PARTIALS]),
        Variant::native(&[PTX.module], move |case, plan| ptx(op, case, plan)),
        Variant::native(&[HIP.module], move |case, plan| hip(op, case, plan)).tuning(&[ANY_PARTIALS]),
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
        axes: vec![Axis::size(|scale, case| vec![scale.elements(case.element())]), Axis::bandwidth_types()],
        variants,
        ..Benchmark::new(&op.to_string(), Group::Bandwidth, RowKind::Stream, move |case| problem(op, case))
    }
}

pub(super) fn benchmarks() -> Vec<Benchmark> {
    vec![
        benchmark(Op::Dot, "the sum of a[i] * b[i]", "2n elements", DOT),
        benchmark(Op::Reduce, "the sum of a[i]", "n elements", REDUCE),
    ]
}

#[test]
fn every_term_is_counted_once_and_exactly_at_the_default_size() {
    use crate::benchmark::Fill;
    let case = Case::of_counts([("n", 1 << 28)]);
    let mut next = 0;
    for count in problem(Op::Dot, &case).unwrap().extra_checks {
        let Fill::OnesIn(ones) = count.tensors[0].contents().unwrap().fill.clone() else { panic!("no ones") };
        assert_eq!(ones.start, std::mem::replace(&mut next, ones.end));
        let passes = |more: f32| count.check.judge(&mut vec![f64::from((ones.end - ones.start) as f32 + more)]).is_ok();
        assert_eq!([0.0, -1.0, -16.0, 1.0].map(passes), [true, false, false, false]);
    }
    assert_eq!(next, case.n());
}

//! `shared`: the read bandwidth of workgroup memory, with and without bank conflicts.
//!
//! In iteration k, invocation i sums 32 evenly spaced words of a table, from word i · stride + k on.

use super::common::*;

const STRIDE: &str = "stride";

/// An iteration starts at one of the table's first `STARTS` words, and reads `LOADS` words that are `GAP` apart.
const STARTS: u64 = 2048;
const LOADS: u64 = 32;
const GAP: u64 = 64;
const TABLE_WORDS: u64 = STARTS + LOADS * GAP;

fn problem(case: &Case) -> Result<Problem> {
    let (n, stride, iterations) = (case.n(), case.count(STRIDE), case.count(ITERATIONS));
    let table = Words::new(case.seed);
    let tensors = [table.input("a", TABLE_WORDS), Tensor::output("sums", Element::U32, [n])];
    let work = [Work::Bytes(n as f64 * (4 * LOADS * iterations) as f64)];
    let problem = Problem::new(tensors, work, move |outputs| {
        let iteration = |start: u64| words::sum((0..LOADS).map(|load| table.at(start % STARTS + load * GAP)));
        let before = words::prefix_sums((0..STARTS + iterations).map(iteration));
        check::each(outputs, ("sums", n), 0.0, |i| {
            let first = (i * stride % STARTS) as usize;
            before[first + iterations as usize].wrapping_sub(before[first]).wrapping_add(i as u32).into()
        })
    });
    Ok(problem.with_ceiling(|_| None))
}

const SHADER: wgsl::File = wgsl::file!("shared");

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (n, stride, iterations) = (case.n(), case.count(STRIDE), case.count(ITERATIONS));
    let size = wgsl::workgroup_size(plan);
    let pass = Pass::new(SHADER.set("WG", size), TABLE_WORDS / size + iterations + 2);
    let pass = pass.tensors(&["sums", "a"]).count("n", n).count(STRIDE, stride).count(ITERATIONS, iterations);
    pass.dispatch(plan, wgsl::grid(n.div_ceil(size)))
}

/// There are fewer invocations where conflicts make each take longer, but still enough to fill a large GPU.
fn default_n(scale: Scale, case: &Case) -> Vec<u64> {
    let conflicts = case.count(STRIDE).trailing_zeros();
    vec![scale.by_kind(1 << 21, 1 << 18, 1 << 12) >> conflicts.min(3)]
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "n invocations read 32-bit words of workgroup memory, `stride` words apart",
        counted: "32n * iterations words",
        axes: vec![
            Axis::size(default_n),
            Axis::types(&[Element::U32]),
            Axis::counts(STRIDE, [1, 64], &[1, 2, 8, 32]),
            Axis::amounts(ITERATIONS, [1, 1 << 16], &[64]),
        ],
        variants: vec![Variant::wgsl(&[SHADER], portable).tuning(&[wgsl::ANY_WORKGROUP])],
        ..Benchmark::new("shared", Group::Memory, RowKind::WorkgroupMemory, problem)
    }
}

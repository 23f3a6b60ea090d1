//! `latency`: the time of one dependent load, against the size of the working set.
//!
//! Before each chase, an untimed lap of the whole cycle leaves in the caches what an endless chase would.

mod problem;
mod simd;

use problem::{LINE, hops, problem};

use super::{cache::working_sets, common::*};

const SHADER: wgsl::File = wgsl::file!("latency");
const WORKGROUP_SIZE: u64 = 256;

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (lines, hops) = (case.n().div_ceil(LINE), hops(case.n()));
    plan.scratch("touched", Element::U32, WORKGROUP_SIZE)?;
    let pass = |loop_iterations| {
        let pass = Pass::new(SHADER.shader(), loop_iterations).tensors(&["walk", "touched", "links", "order"]);
        pass.count("lines", lines).count("hops", hops).count("chasers", 1)
    };
    let lap = pass(lines.div_ceil(4 * WORKGROUP_SIZE) + 1).entry("lap").dispatch(plan, [1])?;
    plan.untimed(Phase::BeforeSample, vec![lap]);
    pass(hops / 4 + 4).dispatch(plan, [1])
}

fn simd(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let hops = hops(case.n()) as usize;
    plan.untimed(Phase::BeforeSample, vec![plan.call(&["links", "order", "walk"], &[], simd::lap(hops))?]);
    plan.call(&["links", "order"], &["walk"], simd::chase(hops))
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "a pointer chase, with a working set of n 32-bit elements",
        counted: "2^13 hops, or 2^15 up to n = 2^16",
        axes: vec![Axis::size(working_sets), Axis::types(&[Element::U32])],
        variants: vec![Variant::wgsl(&[SHADER], portable), Variant::simd(include_str!("simd.rs"), simd)],
        is_warm: true,
        ..Benchmark::new("latency", Group::Memory, RowKind::CacheLatency, problem)
    }
}

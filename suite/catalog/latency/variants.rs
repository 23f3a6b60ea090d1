//! The plans of `latency`. Each is primed by a lap of the whole cycle, which leaves in the caches what
//! an endless chase would.

use crossflop_backends::{Result, Shader, Step};

use super::{Cycle, simd};
use crate::catalog::{
    Case, Element, Phase, PlanBuilder, Variant,
    variant::call,
    wgsl::{self, Pass},
};

const SHADER: wgsl::File = wgsl::file!("latency");
const WG: u64 = 256;

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let Cycle { lines, hops, .. } = Cycle::of(case)?;
    plan.scratch("touched", Element::U32, WG)?;
    let pass = |loop_iterations| {
        let pass = Pass::new(Shader::new(SHADER.0, SHADER.1), loop_iterations);
        pass.arrays(&["walk", "touched", "links", "order"])
            .count("lines", lines)
            .count("hops", hops)
            .count("chasers", 1)
    };
    plan.untimed(Phase::BeforeSample, vec![pass(lines.div_ceil(4 * WG) + 1).entry("lap").dispatch(plan, [1])?]);
    Ok(vec![pass(hops / 4 + 4).dispatch(plan, [1])?])
}

fn tuned(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let hops = Cycle::of(case)?.hops as usize;
    plan.untimed(Phase::BeforeSample, vec![call(plan, &["links", "order", "walk"], &[], simd::lap(hops))?]);
    Ok(vec![call(plan, &["links", "order"], &["walk"], simd::chase(hops))?])
}

pub(super) fn all() -> Vec<Variant> {
    vec![Variant::wgsl(&[SHADER.1], portable), Variant::simd(include_str!("simd.rs"), tuned)]
}

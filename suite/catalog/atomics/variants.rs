//! The plan of `atomics`. Clearing the counters is timed with the adds.

use crossflop_backends::{Error, Result, Shader, Step};

use super::{ADDRESSES, Atomics, ITERATIONS, MOST_LOCAL, SPACE, STEP, WORKGROUP};
use crate::catalog::{
    Case, PlanBuilder, Variant,
    wgsl::{self, Pass},
};

const SHADER: wgsl::File = wgsl::file!("atomics");

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let (Atomics { n, addresses, iterations, .. }, size) = (Atomics::of(case)?, wgsl::workgroup_size(plan));
    let is_local = case.word(SPACE)? == WORKGROUP;
    if is_local && addresses > MOST_LOCAL {
        return Err(Error::Unsupported(format!("in workgroup memory the limit is {ADDRESSES} = {MOST_LOCAL}")));
    }
    let pass = Pass::new(Shader::new(SHADER.0, SHADER.1).set("WG", size), iterations + 2 * MOST_LOCAL / size + 3)
        .entry(if is_local { "in_workgroup" } else { "in_storage" })
        .arrays(&["counters", "amounts"])
        .count("n", n)
        .count(ADDRESSES, addresses)
        .count(ITERATIONS, iterations)
        .count("step", STEP % addresses);
    Ok(vec![Step::Zero(plan.span("counters")?), pass.dispatch(plan, wgsl::rows(n.div_ceil(size)))?])
}

pub(super) fn all() -> Vec<Variant> {
    vec![Variant::wgsl(&[SHADER.1], portable).tuning(&[wgsl::ANY_WORKGROUP])]
}

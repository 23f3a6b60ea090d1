//! The plan of `gather`.

use crossflop_backends::{Result, Shader, Step};

use super::{Gather, STRIDE, TERMS};
use crate::catalog::{
    Case, PlanBuilder, Variant,
    wgsl::{self, Pass},
};

const SHADER: wgsl::File = wgsl::file!("gather");

/// Each try at a shuffled index is in range at least half the time.
const MOST_TRIES: u64 = 64;

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let (gather, size) = (Gather::of(case)?, wgsl::workgroup_size(plan));
    let pass = Pass::new(Shader::new(SHADER.0, SHADER.1).set("WG", size), TERMS * MOST_TRIES)
        .arrays(&["sums", "a"])
        .count("count", gather.count)
        .count("invocations", gather.invocations())
        .count(STRIDE, gather.stride)
        .count("bits", gather.shuffle.map_or(0, |shuffle| shuffle.bits.into()));
    Ok(vec![pass.dispatch(plan, wgsl::rows(gather.invocations().div_ceil(size)))?])
}

pub(super) fn all() -> Vec<Variant> {
    vec![Variant::wgsl(&[SHADER.1], portable).tuning(&[wgsl::ANY_WORKGROUP])]
}

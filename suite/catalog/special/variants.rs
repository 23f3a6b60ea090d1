//! The plan of `special`.

use crossflop_backends::{Result, Shader, Step};

use super::{FUNCTION, GAP, ITERATIONS};
use crate::catalog::{
    Case, PlanBuilder, Variant,
    wgsl::{self, Pass},
};

const SHADER: wgsl::File = wgsl::file!("special");

/// The sums of an invocation, and the terms in one pass of its main loop.
const SUMS: u64 = 4;
const UNROLL: u64 = 8;

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let (iterations, size) = (case.count(ITERATIONS)?, wgsl::workgroup_size(plan));
    let shader = Shader::new(SHADER.0, SHADER.1).set("FUNCTION", case.word(FUNCTION)?.to_uppercase()).set("WG", size);
    let pass = Pass::new(shader, iterations / UNROLL + UNROLL + 2)
        .arrays(&["out", "x"])
        .count("n", case.n())
        .count(ITERATIONS, iterations)
        .uniform("gap", case.element().encode(GAP));
    Ok(vec![pass.dispatch(plan, wgsl::rows(case.n().div_ceil(SUMS * size)))?])
}

pub(super) fn all() -> Vec<Variant> {
    vec![Variant::wgsl(&[SHADER.1], portable).tuning(&[wgsl::ANY_WORKGROUP])]
}

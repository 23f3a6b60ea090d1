//! The plan of `shared`.

use crossflop_backends::{Result, Shader, Step};

use super::{ITERATIONS, STRIDE, Shared, WORDS};
use crate::catalog::{
    Case, PlanBuilder, Variant,
    wgsl::{self, Pass},
};

const SHADER: wgsl::File = wgsl::file!("shared");

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let (Shared { n, stride, iterations, .. }, size) = (Shared::of(case)?, wgsl::workgroup_size(plan));
    let pass = Pass::new(Shader::new(SHADER.0, SHADER.1).set("WG", size), WORDS / size + iterations + 2);
    let pass = pass.arrays(&["sums", "a"]).count("n", n).count(STRIDE, stride).count(ITERATIONS, iterations);
    Ok(vec![pass.dispatch(plan, wgsl::rows(n.div_ceil(size)))?])
}

pub(super) fn all() -> Vec<Variant> {
    vec![Variant::wgsl(&[SHADER.1], portable).tuning(&[wgsl::ANY_WORKGROUP])]
}

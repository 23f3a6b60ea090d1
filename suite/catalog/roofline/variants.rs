//! The plan of `roofline`.

use crossflop_backends::{Result, Shader, Step};

use super::{E, INTENSITY, Roofline};
use crate::catalog::{
    Case, PlanBuilder, Variant,
    wgsl::{self, Pass},
};

const SHADER: wgsl::File = wgsl::file!("roofline");

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let (roofline, size) = (Roofline::of(case)?, wgsl::workgroup_size(plan));
    let pass = Pass::new(Shader::new(SHADER.0, SHADER.1).set("WG", size), 4 * (roofline.intensity / 16 + 20))
        .arrays(&["sums", "a"])
        .uniform("e", E.to_ne_bytes())
        .count(INTENSITY, roofline.intensity)
        .count("vectors", roofline.vectors)
        .count("invocations", roofline.invocations());
    Ok(vec![pass.dispatch(plan, wgsl::rows(roofline.invocations().div_ceil(size)))?])
}

pub(super) fn all() -> Vec<Variant> {
    vec![Variant::wgsl(&[SHADER.1], portable).tuning(&[wgsl::ANY_WORKGROUP])]
}

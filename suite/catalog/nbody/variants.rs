//! The plan of `nbody`.

use crossflop_backends::{Result, Shader, Step};

use super::SOFTENING;
use crate::catalog::{
    Case, PlanBuilder, Variant,
    wgsl::{self, Pass},
};

const SHADER: wgsl::File = wgsl::file!("nbody");

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let (size, held, slices) = (plan.constant("WG", 256), plan.constant("HELD", 4), plan.constant("SLICES", 16));
    let shader = Shader::new(SHADER.0, SHADER.1).set("WG", size).set("HELD", held).set("SLICES", slices);
    let tile = size * held;
    let loops = (case.n().div_ceil(tile) + 1) * (tile / slices + 2) * (held + 2) + 2 * slices;
    let pass = Pass::new(shader, loops)
        .arrays(&["bodies", "out"])
        .count("n", case.n())
        .uniform("softening", SOFTENING.to_ne_bytes());
    Ok(vec![pass.dispatch(plan, [case.n().div_ceil(tile / slices)])?])
}

pub(super) fn all() -> Vec<Variant> {
    vec![Variant::wgsl(&[SHADER.1], portable).tuning(&[
        ("WG", &[128, 256]),
        ("HELD", &[2, 4, 8]),
        ("SLICES", &[8, 16]),
    ])]
}

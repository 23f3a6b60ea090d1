//! The plan of `launch`.

use crossflop_backends::{Result, Shader, Step};

use crate::catalog::{
    Case, PlanBuilder, Variant,
    wgsl::{self, Pass},
};

const SHADER: wgsl::File = wgsl::file!("launch");

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let shader = Shader::new(SHADER.0, SHADER.1);
    (0..case.n())
        .map(|i| Pass::new(shader.clone(), 0).arrays(&["out", "a"]).count("i", i).dispatch(plan, [1]))
        .collect()
}

pub(super) fn all() -> Vec<Variant> {
    vec![Variant::wgsl(&[SHADER.1], portable)]
}

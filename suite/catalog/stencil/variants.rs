//! The plans of `stencil`.

use crossflop_backends::{Argument, Language, Result, Step};

use crate::catalog::{
    Case, PlanBuilder, Variant, ptx,
    variant::Native,
    wgsl::{self, Pass},
};

const SHADER: wgsl::File = wgsl::file!("stencil");
const MODULE: &str = ptx::text!("generated/stencil");

/// The shape of a workgroup.
const ACROSS: u64 = 32;
const DOWN: u64 = 4;

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let (shader, lanes) = wgsl::in_rows(SHADER, case.n());
    let shader = if lanes == 1 { shader.set("LANE", 0) } else { shader };
    let (rows, depth) = (plan.constant("ROWS", 2), plan.constant("DEPTH", 16));
    let shader = shader.set("ACROSS", ACROSS).set("DOWN", DOWN).set("ROWS", rows).set("DEPTH", depth);
    let pass = Pass::new(shader, (depth + 1) * (3 * rows + 4))
        .arrays(&["a", "out"])
        .count("n", case.n())
        .count("n^3", case.n().pow(3));
    Ok(vec![pass.dispatch(plan, [ACROSS * lanes, DOWN * rows, depth].map(|cells| case.n().div_ceil(cells)))?])
}

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let ((entry, lanes), values) = (ptx::in_rows("stencil", case.n(), 4), vec![Argument::value(case.n() as u32)]);
    let kernel = Native { source: MODULE, entry, threads: 128, arrays: &["out", "a"], values };
    Ok(vec![kernel.launch(Language::Ptx, plan, [32 * lanes, 8, 4].map(|cells| case.n().div_ceil(cells)))?])
}

pub(super) fn all() -> Vec<Variant> {
    vec![
        Variant::wgsl(&[SHADER.1], portable).tuning(&[("ROWS", &[1, 2, 4]), ("DEPTH", &[2, 4, 8, 16, 64])]),
        Variant::ptx(&[MODULE], ptx),
    ]
}

//! The plans of `scan`.

use crossflop_backends::{Algorithm, Argument, Language, Result, Shader, Step};

use crate::catalog::{
    Case, Element, PlanBuilder, Variant, ptx,
    variant::Native,
    wgsl::{self, Pass},
};

const SHADER: wgsl::File = wgsl::file!("scan");
const MODULE: &str = ptx::text!("generated/scan");

/// The words of a chain before its states.
const TICKET_WORDS: u64 = 32;

/// Well above a look-back that falls back once for each other core of a large CPU.
const LOOP_ITERATIONS: u64 = 1 << 15;

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let (size, vectors) = (wgsl::workgroup_size(plan), plan.constant("VECTORS", 8));
    let grid = wgsl::rows(case.n().div_ceil(4 * vectors * size));
    plan.scratch("chain", Element::U32, TICKET_WORDS + 2 * grid[0] * grid[1])?;
    let shader = Shader::new(SHADER.0, SHADER.1).set("WG", size).set("VECTORS", vectors);
    let scan = Pass::new(shader.set("WINDOW", plan.constant("WINDOW", 64)), LOOP_ITERATIONS);
    Ok(vec![
        Step::Zero(plan.span("chain")?),
        scan.arrays(&["out", "a", "chain"]).count("n", case.n()).dispatch(plan, grid)?,
    ])
}

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let (tiles, values) = (case.n().div_ceil(8192), vec![Argument::value(case.n())]);
    plan.scratch("chain", Element::U32, TICKET_WORDS + 2 * tiles)?;
    let kernel = Native { source: MODULE, entry: "scan".into(), threads: 256, arrays: &["out", "a", "chain"], values };
    Ok(vec![Step::Zero(plan.span("chain")?), kernel.launch(Language::Ptx, plan, [tiles])?])
}

pub(super) fn all() -> Vec<Variant> {
    vec![
        Variant::wgsl(&[SHADER.1], portable).tuning(&[
            ("WG", &[256, 512]),
            ("VECTORS", &[4, 8, 12, 16]),
            ("WINDOW", &[32, 64]),
        ]),
        Variant::ptx(&[MODULE], ptx),
        Variant::cub(|_| Ok(Algorithm::Scan), "a", "out"),
    ]
}

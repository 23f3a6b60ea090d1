//! The plans of `histogram`.

use crossflop_backends::{Algorithm, Argument, Language, Result, Shader, Step};

use super::BINS;
use crate::catalog::{
    Case, PlanBuilder, Variant, ptx,
    variant::Native,
    wgsl::{self, Pass},
};

const SHADER: wgsl::File = wgsl::file!("histogram");
const MODULE: &str = ptx::text!("generated/histogram");

/// A workgroup clears and adds up thousands of counters, so it takes at least this many tiles.
const LEAST_TILES: u64 = 4;

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let (size, copies) = (wgsl::workgroup_size(plan), plan.constant("COPIES", 32));
    let tiles = case.n().div_ceil(64 * size);
    let workgroups = tiles.div_ceil(LEAST_TILES).min(plan.constant("WORKGROUPS", 4096));
    // Each of a tile's four vectors has a loop over a word's bytes. The counters are gone over twice.
    let loop_iterations = 32 * (tiles.div_ceil(workgroups) + 1) + 3 * (BINS as u64).div_ceil(size) * copies;
    let shader = Shader::new(SHADER.0, SHADER.1).set("WG", size).set("COPIES", copies);
    let count = Pass::new(shader, loop_iterations).arrays(&["bins", "a"]).count("n", case.n());
    Ok(vec![Step::Zero(plan.span("bins")?), count.dispatch(plan, [workgroups])?])
}

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    const THREADS: u32 = 1024;
    let blocks = case.n().div_ceil(64 * u64::from(THREADS)).min(2 * ptx::multiprocessors(plan));
    let values = vec![Argument::value(case.n())];
    let kernel = Native { source: MODULE, entry: "histogram".into(), threads: THREADS, arrays: &["bins", "a"], values };
    Ok(vec![Step::Zero(plan.span("bins")?), kernel.launch(Language::Ptx, plan, [blocks])?])
}

pub(super) fn all() -> Vec<Variant> {
    vec![
        Variant::wgsl(&[SHADER.1], portable).tuning(&[
            ("WG", &[256, 512, 1024]),
            ("COPIES", &[16, 32]),
            ("WORKGROUPS", &[1024, 4096]),
        ]),
        Variant::ptx(&[MODULE], ptx),
        Variant::cub(|_| Ok(Algorithm::Histogram), "a", "bins"),
    ]
}

//! The plans of `sort`.

use std::sync::Arc;

use crossflop_backends::{Algorithm, Api, Argument, Error, Kind, Language, Result, Shader, Step};
use rdst::RadixSort;

use crate::catalog::{
    Case, Element, PlanBuilder, Variant, ptx,
    variant::{Native, call},
    wgsl::{self, Pass},
};

const COUNT: wgsl::File = wgsl::file!("sort_count");
const SWEEP: wgsl::File = wgsl::file!("sort_sweep");
const MODULE: &str = ptx::text!("generated/sort");

/// A state has a flag, and 31 bits for an index up to n.
const MOST_KEYS: u64 = (1 << 31) - 1;

const RADIX: u64 = 256;

/// What each pass reads and writes. The input is left as it is.
const PASSES: [(&str, &str); 4] = [("keys", "spare"), ("spare", "out"), ("out", "spare"), ("spare", "out")];

/// The words of a chain before its states.
const TICKET_WORDS: u64 = 32;

/// Enough to fill the largest GPU. Each adds to all of the first link's states.
const MOST_COUNTERS: u64 = 2048;

/// Well above a look-back that falls back once for each other core of a large CPU.
const SWEEP_ITERATIONS: u64 = 1 << 15;

fn count(case: &Case, plan: &dyn PlanBuilder) -> Result<Step> {
    let rounds = case.n().div_ceil(4 * RADIX);
    let workgroups = rounds.div_ceil(8).min(MOST_COUNTERS);
    // Each of a vector's four keys has a loop over its bytes.
    let pass = Pass::new(Shader::new(COUNT.0, COUNT.1), 32 * (rounds.div_ceil(workgroups) + 1));
    pass.arrays(&["keys", "chain"]).count("n", case.n()).dispatch(plan, [workgroups])
}

/// Adds the spare array and the chain, and gives the step that clears that.
fn prepare(case: &Case, tiles: u64, plan: &mut dyn PlanBuilder) -> Result<Step> {
    if case.n() > MOST_KEYS {
        return Err(Error::Unsupported(format!("the kernel counts with 31 bits: the limit is n = {MOST_KEYS}")));
    }
    plan.scratch("spare", Element::U32, case.n())?;
    plan.scratch("chain", Element::U32, TICKET_WORDS + (tiles + 1) * PASSES.len() as u64 * RADIX)?;
    plan.span("chain").map(Step::Zero)
}

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    // An emulator gains nothing from a large tile, and pays for all of one however few the keys are.
    let keys = plan.constant("KEYS", if plan.device().kind == Kind::Emulated { 2 } else { 20 });
    let size = plan.constant("WG", 256);
    let tiles = case.n().div_ceil(size * keys);
    let shader = Shader::new(SWEEP.0, SWEEP.1).set("WG", size).set("KEYS", keys);
    let shader = shader.set("WINDOW", plan.constant("WINDOW", 4));
    let mut steps = vec![prepare(case, tiles, plan)?, count(case, plan)?];
    for (place, (from, to)) in (0..).zip(PASSES) {
        let sweep = Pass::new(shader.clone(), SWEEP_ITERATIONS).bind("keys", from).bind("out", to).arrays(&["chain"]);
        steps.push(sweep.count("n", case.n()).count("place", place).dispatch(plan, wgsl::rows(tiles))?);
    }
    Ok(steps)
}

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    const TILE: u64 = 36 * RADIX;
    let (tiles, n) = (case.n().div_ceil(TILE), Argument::value(case.n() as u32));
    let mut steps = vec![prepare(case, tiles, plan)?];
    let count = Native {
        source: MODULE,
        entry: "count".into(),
        threads: 512,
        arrays: &["chain", "keys"],
        values: vec![n.clone()],
    };
    steps.push(count.launch(Language::Ptx, plan, [tiles.min(4 * ptx::multiprocessors(plan))])?);
    for (place, (from, to)) in (0_u32..).zip(PASSES) {
        let (arrays, values) = (&[to, from, "chain"], vec![n.clone(), Argument::value(place)]);
        let sweep = Native { source: MODULE, entry: "sweep".into(), threads: RADIX as u32, arrays, values };
        steps.push(sweep.launch(Language::Ptx, plan, [tiles])?);
    }
    Ok(steps)
}

/// The crate sorts in place, so the copy is part of its time.
fn rdst(_: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let sort = Arc::new(|_: &[&[u8]], outputs: &mut [&mut [u8]]| {
        bytemuck::cast_slice_mut::<_, u32>(outputs[0]).radix_sort_unstable();
    });
    Ok(vec![Step::Copy { from: plan.span("keys")?, to: plan.span("out")? }, call(plan, &[], &["out"], sort)?])
}

pub(super) fn all() -> Vec<Variant> {
    vec![
        Variant::wgsl(&[COUNT.1, SWEEP.1], portable).tuning(&[
            ("WG", &[256, 384]),
            ("KEYS", &[12, 16, 20, 22]),
            ("WINDOW", &[2, 4]),
        ]),
        Variant::ptx(&[MODULE], ptx),
        Variant::cub(|_| Ok(Algorithm::Sort), "keys", "out"),
        Variant::library("rdst", &[Api::Cpu], rdst),
    ]
}

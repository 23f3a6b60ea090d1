//! `linear` on Hopper's matrix units.

use super::{
    int4_wgmma,
    shape::{Format, Shape},
};
use crate::{
    catalog::{common::*, product},
    record::{Params, Value},
};

const MODULE: Module = native::ptx!("generated/linear_warpgroup");
/// A thread widens one word.
const WIDEN: Kernel = Kernel { module: native::ptx!("generated/widen_int4"), threads: 256, tile: [256] };

/// With no more tokens than this, int4 is left to the variant `ptx`, which is as fast.
const FEW_TOKENS: u64 = 32;
/// With more tokens than this, it pays to widen int4 to f16 in memory first.
const MANY_TOKENS: u64 = 1024;

fn steps(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let Shape { m, n, k, format } = Shape::of(case);
    let input = format.elements()[0];
    let (shape, entry) = (product::Shape { m, n, k, input, is_gemm: false }, format!("linear_{input}"));
    if format != Format::Int4 {
        let scales: &[_] = if format == Format::Fp8 { &["x_scale", "w_scale"] } else { &[] };
        return product::steps(plan, (MODULE, &entry), shape, ["x", "w", "y"], scales);
    }
    if m <= MANY_TOKENS {
        return int4_wgmma::step(case, plan).map(Vec::from);
    }
    plan.scratch("widened", input, n * k)?;
    let words = n * k / 8;
    let widen =
        WIDEN.launch(plan, "widen_int4", &["w", "scales", "widened"], [Argument::value(words)], WIDEN.grid([words]))?;
    Ok([vec![widen], product::steps(plan, (MODULE, &entry), shape, ["x", "widened", "y"], &[])?].concat())
}

pub fn variant() -> Variant {
    let takes =
        |params: &Params| Format::of(params) != Format::Int4 || Value::as_integer(&params["m"]) > Some(FEW_TOKENS);
    Variant::native(&[MODULE, int4_wgmma::MODULE, WIDEN.module, aligned_rows::KERNEL.module], steps)
        .named("ptx-wgmma")
        .taking(takes)
}

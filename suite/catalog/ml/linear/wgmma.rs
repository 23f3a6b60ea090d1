//! `linear` on Hopper's matrix units.

use super::shape::{Format, Shape};
use crate::{
    catalog::{common::*, product},
    record::{Params, Value},
};

const MODULE: Module = native::ptx!("generated/linear_warpgroup");
/// A thread widens one word.
const WIDEN: Kernel = Kernel { module: native::ptx!("generated/widen_int4"), threads: 256, tile: [256] };

/// int4 is first widened to f16 in memory, which pays only if each weight then serves more tokens than this.
const FEW_TOKENS: u64 = 128;

fn steps(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let Shape { m, n, k, format } = Shape::of(case);
    let input = format.elements()[0];
    let (shape, entry) = (product::Shape { m, n, k, input, is_gemm: false }, format!("linear_{input}"));
    if format != Format::Int4 {
        let scales: &[_] = if format == Format::Fp8 { &["x_scale", "w_scale"] } else { &[] };
        return product::steps(plan, (MODULE, &entry), shape, ["x", "w", "y"], scales);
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
    Variant::native(&[MODULE, WIDEN.module, aligned_rows::KERNEL.module], steps).named("ptx-wgmma").taking(takes)
}

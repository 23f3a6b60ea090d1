//! The portable variants. WGSL has no fp8.

use super::shape::{Format, Shape};
use crate::catalog::{common::*, ml::portable};

const SHADER: wgsl::File = wgsl::file!("linear");
const INT4: wgsl::File = wgsl::file!("linear_int4");
const COOPERATIVE: wgsl::File = wgsl::file!("linear_cooperative");
/// The side of a tile of `by_tiles`, and the depth of its slices.
const TILE: u64 = 128;
const DEPTH: u64 = 16;
/// A workgroup of `by_rows` takes 8 rows of w, and this much of each in one step.
const STEP: u64 = 512;
/// The weights of a row that an invocation of [`INT4`] takes in one step.
const INT4_RUN: u64 = 32;
/// Up to this m, most of a tile would be wasted.
const FEW_ROWS: u64 = 32;

fn step(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let Shape { m, n, k, format } = Shape::of(case);
    let is_int4 = format == Format::Int4;
    let shader = portable::shader(SHADER, format.elements()[0], k, n).set("IS_INT4", is_int4);
    let shader = shader.set("Weights", if is_int4 { "u32" } else { "vec4<u32>" });
    let (pass, workgroups) = if is_int4 && m == 1 {
        // The translation for CUDA has the card's own FMA, which keeps them.
        let (size, has_subnormals) = (plan.constant("WG", 32), plan.device().id.api == Api::Cuda);
        let shader = portable::shader(INT4, Element::F16, k, n).set("WG", size).set("HAS_SUBNORMALS", has_subnormals);
        (Pass::new(shader, 6 * k.div_ceil(INT4_RUN * size) + 16), n.div_ceil(portable::LANES))
    } else if m <= FEW_ROWS {
        let rows = if m == 1 { 1 } else { 4 };
        let pass = Pass::new(shader.set("ROWS", rows), k.div_ceil(STEP) * (rows + 2) + 32);
        (pass.entry("by_rows"), m.div_ceil(rows) * n.div_ceil(portable::LANES))
    } else {
        let pass = Pass::new(shader, k.div_ceil(DEPTH) * (DEPTH / 4 + 2) + 1);
        (pass.entry("by_tiles"), m.div_ceil(TILE) * n.div_ceil(TILE))
    };
    let pass = pass.bind("out", "y").tensors(&["x", "w"]).bind("scales", if is_int4 { "scales" } else { "w" });
    let pass = pass.count("m", m).count("n", n).count("k", k).count("mk", m * k).count("nk", n * k).count("mn", m * n);
    pass.dispatch(plan, wgsl::grid(workgroups))
}

pub fn variant() -> Variant {
    portable::variant(&[SHADER, INT4], step).taking(|params| Format::of(params) != Format::Fp8)
}

fn on_matrix_units(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let Shape { m, n, k, .. } = Shape::of(case);
    let (pass, grid) = cooperative::product(plan, &portable::storing_matrices(COOPERATIVE, n), [m, n, k], true)?;
    pass.bind("out", "y").bind("a", "x").bind("b", "w").dispatch(plan, grid)
}

pub fn cooperative_variant() -> Variant {
    portable::cooperative_variant(&[cooperative::PRODUCT, COOPERATIVE], on_matrix_units)
        .tuning(cooperative::PRODUCT_TUNING)
}

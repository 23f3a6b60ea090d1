//! The portable variants: one on the FMA units, and one with cooperative matrices.

use super::shape::Shape;
use crate::catalog::{common::*, ml::portable};

const SHADER: wgsl::File = wgsl::file!("attention");
const COOPERATIVE: wgsl::File = wgsl::file!("attention_cooperative");
/// The queries of a workgroup of [`SHADER`], and the keys that it takes at once.
const TILE: u64 = 64;
/// A bound on its loops' iterations for one tile of keys, and for the end.
const LOOPS_PER_TILE: u64 = 200;
/// The parts of a workgroup of [`COOPERATIVE`] and the keys of its slices, the largest first.
const COOPERATIVE_TILES: [[u64; 2]; 7] = [[8, 128], [8, 64], [4, 64], [4, 32], [2, 32], [2, 16], [1, 16]];

/// A workgroup takes so many queries of one head.
fn dispatch(pass: Pass, case: &Case, queries: u64, plan: &dyn PlanBuilder) -> Result<Step> {
    let Shape { batch, heads, n, width, causal, .. } = Shape::of(case);
    pass.tensors(&["out", "q", "k", "v"])
        .count("batch·heads·n·width", batch * heads * n * width)
        .count("heads", batch * heads)
        .count("n", n)
        .count("causal", causal.into())
        .dispatch(plan, wgsl::grid(batch * heads * n.div_ceil(queries)))
}

fn step(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let Shape { n, width, element, .. } = Shape::of(case);
    let shader = portable::shader(SHADER, element, width, width).set("WIDTH", width);
    dispatch(Pass::new(shader, (n.div_ceil(TILE) + 1) * LOOPS_PER_TILE), case, TILE, plan)
}

fn on_matrix_units(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (Shape { n, width, .. }, side) = (Shape::of(case), wgsl::matrix_side(plan)?);
    let fits = |&[parts, keys]: &[u64; 2]| {
        let (queries, invocations) = (parts * side, parts * wgsl::subgroup_size(plan));
        let halves = (queries + 2 * keys) * (width + 8) + queries * (keys + 8);
        let floats = queries * (keys + 4) + queries * side + invocations;
        keys <= width && 2 * halves + 4 * floats <= plan.device().limits.workgroup_bytes.into()
    };
    let tiles = if cooperative::has_few_registers(plan, &[width]) { &[[4, 16]][..] } else { &COOPERATIVE_TILES };
    let [parts, keys] = tiles.iter().copied().find(fits).unwrap_or([1, 16]);
    let (parts, keys) = (plan.constant("PARTS", parts), plan.constant("KEYS", keys));
    if keys > width {
        return Err(Error::Unsupported(format!("a slice of {keys} keys is more than the width")));
    }
    let files = portable::storing_matrices(COOPERATIVE, width);
    let cooperative::Cooperative { shader, invocations, piece, .. } =
        cooperative::Cooperative::new(plan, cooperative::PIECES, &files, parts, &[width])?;
    // At worst one subgroup does every part. The start and the end take less than two slices.
    let per_slice = keys * width / piece / invocations * (piece + 2)
        + 4 * (keys + width)
        + 4 * (keys / side + 2) * (width / side + 2);
    let pass = Pass::new(shader.set("WIDTH", width).set("KEYS", keys), parts * (n.div_ceil(keys) + 2) * per_slice);
    dispatch(pass, case, parts * side, plan)
}

pub fn variant() -> Variant {
    portable::variant(&[SHADER], step)
}

pub fn cooperative_variant() -> Variant {
    portable::cooperative_variant(&[COOPERATIVE], on_matrix_units)
        .tuning(&[("PARTS", &[2, 4, 8]), ("KEYS", &[32, 64, 128])])
}

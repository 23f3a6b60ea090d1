//! The variant `wgsl`.

use super::shape::Shape;
use crate::catalog::{common::*, ml::portable};

const SHADER: wgsl::File = wgsl::file!("attention");
/// The queries of a workgroup, and the keys that it takes at once.
const TILE: u64 = 64;
/// A bound on the loops' iterations for one tile of keys, and for the end.
const LOOPS_PER_TILE: u64 = 200;

fn step(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let Shape { batch, heads, n, width, causal, element } = Shape::of(case);
    let (shader, tiles) = (portable::shader(SHADER, element, width, width).set("WIDTH", width), n.div_ceil(TILE));
    Pass::new(shader, (tiles + 1) * LOOPS_PER_TILE)
        .tensors(&["out", "q", "k", "v"])
        .count("batch·heads·n·width", batch * heads * n * width)
        .count("heads", batch * heads)
        .count("n", n)
        .count("causal", causal.into())
        .dispatch(plan, wgsl::grid(batch * heads * tiles))
}

pub fn variant() -> Variant {
    portable::variant(SHADER, step)
}

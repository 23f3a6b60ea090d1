//! The variant `ptx`, which loads on sm_80: the launch of `ptx/attention_async.cu`.

use super::shape::Shape;
use crate::catalog::common::*;

/// A block takes a tile of one head's queries.
const KERNEL: Kernel = Kernel { module: native::ptx!("generated/attention_async"), threads: 128, tile: [128] };
/// The bytes of a tile of k, and of one of v, at either width.
const KEY_TILE_BYTES: u64 = 16 << 10;

fn step(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let Shape { batch, heads, n, width, causal, element } = Shape::of(case);
    let shared_bytes = (element.bytes_for(KERNEL.tile[0] * width) + 2 * KEY_TILE_BYTES) as u32;
    let kernel = Kernel { module: Module { shared_bytes, ..KERNEL.module }, ..KERNEL };
    let values = [n, batch * heads, causal.into()].map(|value| Argument::value(value as u32));
    let blocks = kernel.grid([n]).map(|tiles| batch * heads * tiles);
    kernel.launch(plan, &format!("attention_{element}_{width}"), &["out", "q", "k", "v"], values, blocks)
}

pub(super) fn variant() -> Variant {
    Variant::native(&[KERNEL.module], step)
}

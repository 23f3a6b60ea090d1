//! `attention` on Hopper's matrix units.

use crossflop_backends::TensorMap;

use super::shape::Shape;
use crate::catalog::common::*;

const MODULE: Module = Module { shared_bytes: 227 << 10, ..native::ptx!("generated/attention_warpgroup") };
/// The queries of a warpgroup, and the keys of a block.
const QUERIES: u64 = 64;
const KEYS: u64 = 128;

/// The time that the tiles of so many warpgroups take, in no particular unit.
fn cost(shape: Shape, groups: u64, multiprocessors: u64) -> u64 {
    let Shape { batch, heads, n, causal, .. } = shape;
    // A tile's start and end take as long as a block of keys.
    let (tiles, longest) = (batch * heads * n.div_ceil(groups * QUERIES), n.div_ceil(KEYS) + 1);
    let blocks = if causal {
        longest.max(tiles * (longest + 2) / 2 / multiprocessors)
    } else {
        longest * tiles.div_ceil(multiprocessors)
    };
    // A third warpgroup does half as much work again in three tenths more time.
    blocks * if groups == 3 { 13 } else { 10 }
}

fn step(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (shape, multiprocessors) = (Shape::of(case), native::multiprocessors(plan));
    let Shape { batch, heads, n, width, causal, element } = shape;
    let groups = if width == 64 && cost(shape, 3, multiprocessors) < cost(shape, 2, multiprocessors) { 3 } else { 2 };
    // The heads go in equal sections, whose k and v fill at most a third of the L2.
    let (heads, head_bytes) = (batch * heads, 2 * n * width * element.bytes());
    let sections = heads.div_ceil((plan.device().cache_bytes.unwrap_or(0) / 3 / head_bytes).max(1));

    plan.flags("drawn", 1)?;
    let [q, k, v, out, drawn] = plan.spans(["q", "k", "v", "out", "drawn"])?;
    let maps = [(q, groups * QUERIES), (k, KEYS), (v, KEYS)]
        .map(|(span, rows)| Argument::TensorMap(TensorMap { span, element, columns: width, box_rows: rows as u32 }));
    let sizes = Argument::value([heads, n, causal.into(), heads.div_ceil(sections)].map(|value| value as u32));
    let values = maps.into_iter().chain([Argument::Pointer(out), Argument::Pointer(drawn), sizes]);
    let kernel = Kernel { module: MODULE, threads: 128 * (groups + 1), tile: [groups * QUERIES] };
    let blocks = multiprocessors.min(heads * kernel.grid([n])[0]);
    kernel.launch(plan, &format!("attention_{element}_{width}_{groups}"), &[], values, [blocks])
}

pub fn variant() -> Variant {
    Variant::native(&[MODULE], step).named("ptx-wgmma")
}

//! The variant `ptx`: how heads and keys are dealt to the blocks and warps of `ptx/decode.cu`.

use std::f64::consts::LOG2_E;

use super::shape::Shape;
use crate::catalog::common::*;

const MODULE: Module = native::ptx!("generated/decode");
/// A tile of `merge` is heads and columns.
const MERGE: Kernel<2> = Kernel { module: MODULE, threads: 128, tile: [1, 64] };
/// Each has an entry, which also takes narrower heads.
const WIDTHS: [u64; 3] = [64, 128, 256];
const WARP_HEADS: u64 = 16;
const STAGES: u64 = 3;
/// The warps for which a multiprocessor has registers.
const MOST_WARPS: u64 = 8;
/// A thread that merges has four columns, so two warps cover the widest head.
const LEAST_WARPS: u64 = 2;
/// The splits that such a thread loads at once.
const MERGE_BATCH: u64 = 16;
/// What `merge` loads at once.
const MOST_SPLITS: u64 = 8 * MERGE_BATCH;
/// Merging splits takes about as long as this many steps of a block's loop. A launch takes as long as this many
/// batches.
const BREAK_EVEN: u64 = 3;
/// The steps that a team needs, to make its start and its end a small part of its time.
const AMPLE_STEPS: u64 = 16;

fn record_floats(width: u64) -> u64 {
    width + 8
}

struct Geometry {
    padded_width: u64,
    team_warps: u64,
    warps: u64,
    shared_bytes: u64,
    /// The keys of a split.
    share: u64,
    /// Whether splits are merged in the same launch.
    merges: bool,
}

impl Geometry {
    fn choose(shape: Shape, multiprocessors: u64, most_shared_bytes: u64) -> Option<Self> {
        let Shape { batch, kv_heads, n, width, .. } = shape;
        let padded_width = WIDTHS.into_iter().find(|&padded| width <= padded && width.is_multiple_of(8))?;
        let stage_keys = if padded_width == 64 { 32 } else { 16 };
        let (ring_bytes, record_bytes) = (STAGES * 4 * stage_keys * padded_width, 4 * record_floats(width));
        let round_down = |count: u64| 1_u64 << count.ilog2();

        let room = round_down(MOST_WARPS.min(most_shared_bytes / (WARP_HEADS * record_bytes)));
        let team_warps = shape.group().div_ceil(WARP_HEADS).next_power_of_two().min(room);
        let heads = shape.group().min(team_warps * WARP_HEADS);
        let most_warps = round_down(room.min(most_shared_bytes / ring_bytes * team_warps));
        let least_warps = team_warps.max(LEAST_WARPS);

        // Half of the multiprocessors can draw all of the memory's bandwidth, so only fewer blocks are split.
        let (blocks, stages) = (batch * kv_heads * shape.group().div_ceil(heads), n.div_ceil(stage_keys));
        let steps = stages.div_ceil(most_warps / team_warps);
        let splits = if steps <= BREAK_EVEN { 1 } else { (multiprocessors / blocks).clamp(1, steps.min(MOST_SPLITS)) };
        let share = stages.div_ceil(splits) * stage_keys;
        // Blocks that all run at once also end together. If there are too many, the larger the last ones the better.
        let warps = match most_warps / blocks.div_ceil(multiprocessors) {
            each if each >= least_warps => round_down(each),
            _ => (stages.div_ceil(AMPLE_STEPS).next_power_of_two() * team_warps).clamp(least_warps, most_warps),
        };

        let batches = (heads * padded_width / 4).div_ceil(32 * warps) * n.div_ceil(share).div_ceil(MERGE_BATCH);
        let shared_bytes = warps / team_warps * ring_bytes.max(heads * record_bytes);
        Some(Self { padded_width, team_warps, warps, shared_bytes, share, merges: batches <= BREAK_EVEN })
    }
}

fn steps(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let shape @ Shape { batch, heads, kv_heads, n, width, element } = Shape::of(case);
    let Geometry { padded_width, team_warps, warps, shared_bytes, share, merges } =
        Geometry::choose(shape, native::multiprocessors(plan), native::most_shared_bytes(plan.device()))
            .ok_or_else(|| Error::Unsupported(format!("the width has to be a multiple of 8, up to {}", WIDTHS[2])))?;
    let module = Module { shared_bytes: shared_bytes as u32, ..MODULE };
    let kernel = Kernel { module, threads: 32 * warps, tile: [1, share, team_warps * WARP_HEADS] };
    let grid @ [caches, splits, parts] = kernel.grid([batch * kv_heads, n, shape.group()]);

    let if_split = |len| if splits > 1 { len } else { 1 };
    plan.scratch("by_split", Element::F32, if_split(batch * heads * splits * record_floats(width)))?;
    plan.flags("arrivals", if_split(caches * parts))?;

    let word = |value: u64| Argument::value(value as u32);
    let scale = Argument::value((LOG2_E / (width as f64).sqrt()) as f32);
    let values = [shape.group(), n, width, team_warps, share, merges.into()].map(word).into_iter().chain([scale]);
    let tensors = ["out", "q", "k", "v", "by_split", "arrivals"];
    let mut steps = vec![kernel.launch(plan, &format!("decode_{element}_{padded_width}"), &tensors, values, grid)?];
    if splits > 1 && !merges {
        let (entry, values) = (format!("merge_{element}"), [splits, width].map(word));
        steps.push(MERGE.launch(plan, &entry, &["out", "by_split"], values, MERGE.grid([batch * heads, width]))?);
    }
    Ok(steps)
}

pub(super) fn variant() -> Variant {
    Variant::native(&[MODULE], steps)
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    fn shape(batch: u64, group: u64, n: u64, width: u64) -> Shape {
        Shape { batch, heads: group, kv_heads: 1, n, width, element: Element::F16 }
    }

    #[test]
    fn a_block_is_whole_teams_and_fits_any_card() {
        let cases = iproduct!([1, 67, 300, 5000], [1, 17, 64, 200], [1, 49, 1 << 20], (8..=256).step_by(8));
        for ((batch, group, n, width), kibibytes) in iproduct!(cases, [99, 163, 227]) {
            let shape = shape(batch, group, n, width);
            let it = Geometry::choose(shape, 132, kibibytes << 10).unwrap();
            // The kernel declares 512 bytes more.
            assert!(it.shared_bytes + 512 <= kibibytes << 10, "{shape:?}");
            assert!((2..=8).contains(&it.warps) && it.warps.is_multiple_of(it.team_warps), "{shape:?}");
        }
    }

    #[test]
    fn only_a_long_cache_of_few_heads_is_split() {
        let splits = |batch, n: u64| n.div_ceil(Geometry::choose(shape(batch, 4, n, 128), 100, 1 << 18).unwrap().share);
        assert_eq!([splits(10, 32_000), splits(10, 100), splits(100, 32_000)], [10, 1, 1]);
    }

    #[test]
    fn a_width_with_no_kernel_is_refused() {
        assert!([4, 100, 264].iter().all(|&width| Geometry::choose(shape(1, 1, 1, width), 132, 1 << 18).is_none()));
    }
}

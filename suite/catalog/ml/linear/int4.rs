//! The variant `ptx` in int4: how the weights are dealt to the blocks and warps of `ptx/linear_int4.cu`.

use super::shape::{GROUP, Shape};
use crate::catalog::common::*;

pub(super) const MODULE: Module = native::ptx!("generated/linear_int4");
const TILE_ROWS: u64 = 16;
/// A multiprocessor has so many, and a block gives each as many warps.
const SCHEDULERS: u64 = 4;
/// Beside its tiles, a block loads x and adds up its warps' sums. That takes about as long as this many tiles.
const OVERHEAD_TILES: u64 = 2;

/// An entry of the module, as its `KERNEL` has it.
#[derive(Clone, Copy)]
struct Entry {
    tokens: u64,
    rows: u64,
    most_warps: u64,
}

const ENTRIES: [Entry; 8] = [
    Entry { tokens: 8, rows: 32, most_warps: 16 },
    Entry { tokens: 8, rows: 64, most_warps: 16 },
    Entry { tokens: 8, rows: 96, most_warps: 16 },
    Entry { tokens: 8, rows: 128, most_warps: 16 },
    Entry { tokens: 16, rows: 32, most_warps: 16 },
    Entry { tokens: 16, rows: 64, most_warps: 16 },
    Entry { tokens: 16, rows: 128, most_warps: 12 },
    Entry { tokens: 16, rows: 224, most_warps: 8 },
];

#[derive(Clone, Copy)]
struct Block {
    entry: Entry,
    rows: u64,
    warps: u64,
    shared_bytes: u64,
}

impl Block {
    /// The block whose rows fill the card's multiprocessors best, if any has room for its scales.
    fn choose(Shape { m, n, k, .. }: Shape, multiprocessors: u64, most_shared_bytes: u64) -> Option<Self> {
        let (groups, tokens) = (k / GROUP, if m <= 8 { 8 } else { 16 });
        let blocks = (1..).map(|tiles| tiles * TILE_ROWS).map_while(|rows| {
            Some((rows, *ENTRIES.iter().find(|entry| entry.tokens == tokens && entry.rows >= rows)?))
        });
        let timed = blocks.filter_map(|(rows, entry)| {
            let rounds = (m.div_ceil(tokens) * n.div_ceil(rows)).div_ceil(multiprocessors);
            // With several blocks on a multiprocessor, one works while another starts or ends.
            let residents = rounds.min(entry.most_warps / SCHEDULERS);
            let (ring, scales) = (2 * tokens * GROUP + entry.rows * GROUP / 2, 2 * rows * groups);
            let room = most_shared_bytes.saturating_sub(scales) / ring;
            let warps = groups.min(room.min(entry.most_warps / residents) / SCHEDULERS * SCHEDULERS);
            // The warps' sums fit where their rings were.
            let block = Self { entry, rows, warps, shared_bytes: warps * ring + scales };
            (warps > 0).then_some((rounds * (rows / TILE_ROWS + OVERHEAD_TILES), block))
        });
        timed.min_by_key(|&(time, _)| time).map(|(_, block)| block)
    }
}

pub(super) fn step(case: &Case, plan: &dyn PlanBuilder) -> Result<Step> {
    let shape @ Shape { m, n, k, .. } = Shape::of(case);
    let Block { entry, rows, warps, shared_bytes } =
        Block::choose(shape, native::multiprocessors(plan), native::most_shared_bytes(plan.device()))
            .ok_or_else(|| Error::Unsupported(format!("at k = {k}, a block's scales do not fit in shared memory")))?;
    let module = Module { shared_bytes: shared_bytes as u32, ..MODULE };
    let kernel = Kernel { module, threads: 32 * warps, tile: [entry.tokens, rows] };
    let name = format!("linear_int4_{}_{}", entry.tokens, entry.rows);
    let values = [m, n, k / GROUP, rows].map(|value| Argument::value(value as u32));
    kernel.launch(plan, &name, &["y", "x", "w", "scales"], values, kernel.grid([m, n]))
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::{super::shape::Format, *};

    fn choose(m: u64, n: u64, k: u64, kibibytes: u64) -> Option<Block> {
        Block::choose(Shape { m, n, k, format: Format::Int4 }, 100, kibibytes << 10)
    }

    #[test]
    fn a_block_has_room_for_its_sums_and_fits_any_card() {
        for (m, n, k, kibibytes) in iproduct!([1, 9, 999], [1, 4097, 200_000], [128, 4096, 1 << 18], [99, 163, 227]) {
            let Block { entry, rows, warps, shared_bytes } = choose(m, n, k, kibibytes).unwrap();
            let sums_bytes = 4 * warps * entry.tokens * (entry.rows + 4);
            assert!((sums_bytes..=kibibytes << 10).contains(&shared_bytes), "{m} {n} {k}");
            assert!(rows <= entry.rows && (1..=entry.most_warps).contains(&warps), "{m} {n} {k}");
        }
    }

    #[test]
    fn each_multiprocessor_gets_a_like_share_of_the_rows() {
        assert_eq!([1600, 4800, 11_200].map(|n| choose(1, n, 4096, 227).unwrap().rows), [16, 48, 112]);
    }

    #[test]
    fn a_k_whose_scales_do_not_fit_is_refused() {
        assert!(choose(1, 16, 1 << 20, 227).is_none());
    }
}

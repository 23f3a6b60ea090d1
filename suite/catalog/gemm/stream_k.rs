//! The kernels of `gemm` that are built on `ptx/stream_k.cuh`, and the rule that chooses their tile and schedule.
//!
//! A multiprocessor runs one block at a time. The rule estimates the time of the busiest one under each tile and each
//! way of sharing out the last tiles, and takes the least.

use super::problem::TENSORS;
use crate::catalog::common::*;

const THREADS: u64 = 256;

// These are times, in units of a multiprocessor's time for one multiply-add. They are fitted to runs on sm_90.
/// Bringing one element of A or B into shared memory and reading it there, if rows are whole vectors.
const LOAD_BY_VECTORS: u64 = 10;
const LOAD_BY_ELEMENTS: u64 = 14;
/// Waiting for a tile's first slice, and storing its sums.
const START_AND_END: u64 = 350_000;
/// Waiting for other blocks' partial sums.
const HANDOVER: u64 = 400_000;
/// Fetching and adding one of those sums.
const PARTIAL_SUM: u64 = 28;

/// The part of C that a block computes, and the depth of the slices of A and B that it takes at once.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Tile {
    rows: u64,
    columns: u64,
    depth: u64,
}

impl Tile {
    const fn new(rows: u64, columns: u64, depth: u64) -> Self {
        Self { rows, columns, depth }
    }

    fn area(self) -> u64 {
        self.rows * self.columns
    }

    /// How many of them cover C, and how many slices each has.
    fn count_and_slices(self, n: u64) -> [u64; 2] {
        [n.div_ceil(self.rows) * n.div_ceil(self.columns), n.div_ceil(self.depth)]
    }

    fn name(self) -> String {
        format!("gemm_{}x{}x{}", self.rows, self.columns, self.depth)
    }
}

/// A module, and the tiles that it has entries for.
pub struct Family {
    pub module: Module,
    tiles: [Tile; 5],
}

pub const F32: Family = Family {
    module: Module { shared_bytes: 75 << 10, ..native::ptx!("generated/gemm_async") },
    tiles: [
        Tile::new(128, 128, 16),
        Tile::new(64, 128, 32),
        Tile::new(64, 64, 32),
        Tile::new(32, 64, 64),
        Tile::new(32, 32, 64),
    ],
};

pub const F64: Family = Family {
    module: Module { shared_bytes: 153 << 10, ..native::ptx!("generated/gemm_double") },
    tiles: [
        Tile::new(128, 128, 16),
        Tile::new(128, 64, 16),
        Tile::new(64, 64, 32),
        Tile::new(32, 64, 64),
        Tile::new(32, 32, 64),
    ],
};

/// The last `shared` tiles are shared evenly among `sharers` blocks, and each other tile has a block of its own.
#[derive(Clone, Copy, Debug)]
struct Schedule {
    tile: Tile,
    shared: u64,
    sharers: u64,
}

impl Schedule {
    /// The schedules that are worth comparing for one tile.
    fn candidates(tile: Tile, n: u64, multiprocessors: u64) -> impl Iterator<Item = Self> {
        let [tiles, slices] = tile.count_and_slices(n);
        let rest = tiles % multiprocessors;
        // The last round's tiles are cut into equal parts, or go to all the multiprocessors. If they are few, a full
        // round may join them, so that a tile has fewer partial sums. That costs some reuse of slices in the L2.
        let with_a_round = (2 * rest < multiprocessors).then_some([rest + multiprocessors, multiprocessors]);
        let in_parts = (2..=multiprocessors.checked_div(rest).unwrap_or(0)).map(move |parts| [rest, rest * parts]);
        let ways = [[0, 0], [rest, multiprocessors]].into_iter().chain(with_a_round);
        let possible = move |&[shared, sharers]: &[u64; 2]| shared <= tiles && sharers <= shared * slices;
        in_parts.chain(ways).filter(possible).map(move |[shared, sharers]| Self { tile, shared, sharers })
    }

    fn time(self, n: u64, lanes: u64, multiprocessors: u64) -> u64 {
        let Self { tile, shared, sharers } = self;
        let [tiles, slices] = tile.count_and_slices(n);
        let load = if n.is_multiple_of(lanes) { LOAD_BY_VECTORS } else { LOAD_BY_ELEMENTS };
        let slice = tile.depth * (tile.area() + load * (tile.rows + tile.columns));
        let whole = (tiles - shared).div_ceil(multiprocessors) * (START_AND_END + slices * slice);
        if shared == 0 {
            return whole;
        }
        // Unless tiles are cut into equal parts, a block's share straddles one more tile, and a tile one more block.
        let straddled = u64::from(!sharers.is_multiple_of(shared));
        let (visited, others) = (shared.div_ceil(sharers) + straddled, sharers.div_ceil(shared) + straddled - 1);
        // A block with a tile's worth of slices or more finds the partial sums ready.
        let exchange = HANDOVER * u64::from(shared < sharers) + others * tile.area() * PARTIAL_SUM;
        whole + visited * START_AND_END + (shared * slices).div_ceil(sharers) * slice + exchange
    }
}

impl Family {
    fn schedule(&self, n: u64, lanes: u64, multiprocessors: u64) -> Schedule {
        let candidates = self.tiles.into_iter().flat_map(|tile| Schedule::candidates(tile, n, multiprocessors));
        candidates.min_by_key(|it| it.time(n, lanes, multiprocessors)).expect("any tile can be left unshared")
    }

    pub fn step(&self, case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
        let n = case.n();
        let Schedule { tile, shared, sharers } = self.schedule(n, case.lanes(), native::multiprocessors(plan));
        plan.scratch("partials", case.element(), (sharers * tile.area()).max(1))?;
        plan.flags("written", sharers.max(1))?;

        let kernel = Kernel { module: self.module, threads: THREADS, tile: [tile.columns, tile.rows] };
        let whole = tile.count_and_slices(n)[0] - shared;
        let (entry, _) = native::entry_for_rows(&tile.name(), n, case.lanes());
        let tensors = [&TENSORS[..], &["partials", "written"]].concat();
        kernel.launch(plan, &entry, &tensors, [n, whole].map(|it| Argument::value(it as i32)), [whole + sharers])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tile_has_its_entries_and_is_chosen_for_some_size() {
        for (family, lanes) in [(F32, 4), (F64, 2)] {
            for tile in family.tiles {
                let has = |n| family.module.text.contains(&(native::entry_for_rows(&tile.name(), n, lanes).0 + "("));
                assert!(has(lanes) && has(1), "{tile:?}");
                assert!((1..4096).any(|n| family.schedule(n, lanes, 132).tile == tile), "{tile:?}");
            }
        }
    }

    /// A block with no slice would leave another waiting for ever, and the kernel shares out the slices in 32 bits.
    #[test]
    fn every_block_that_shares_has_a_slice_and_a_multiprocessor() {
        for (family, multiprocessors) in [(F32, 1), (F32, 28), (F32, 188), (F64, 114), (F64, 132)] {
            for n in (1..300).chain((300..=32_768).rev().step_by(97)) {
                let Schedule { tile, shared, sharers } = family.schedule(n, 4, multiprocessors);
                let slices = shared * n.div_ceil(tile.depth);
                assert!(sharers <= slices.min(multiprocessors) && (sharers == 0) == (shared == 0), "n = {n}");
                assert!(u32::try_from(slices * sharers).is_ok(), "n = {n}");
            }
        }
    }
}

//! The launch of a kernel on `ptx/product_async.cuh`: its tile, and how many blocks share the k of each.

use crossflop_backends::{Argument, Element, Result, Step};
use itertools::iproduct;

use super::native::{self, Kernel, Module};
use crate::benchmark::PlanBuilder;

const THREADS: u64 = 128;
const MOST_SHARES: u64 = 32;

// The times are nanoseconds on an H200, and only their ratios matter. No card of sm_80 has been timed.
/// What one multiprocessor reads from memory in a nanosecond, if all are reading.
const BYTES_READ: f64 = 32.0;
/// The time for the blocks that share a tile to learn which is the last.
const ARRIVAL_TIME: f64 = 1000.0;
/// The time for a block to write or to read one partial sum.
const PARTIAL_SUM_TIME: f64 = 0.05;

/// The arguments of the header's `Block`. Each ring fits the 99 KiB of shared memory that sm_86 allows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tile {
    rows: u64,
    columns: u64,
    slice_bytes: u64,
    stages: u64,
    /// The time for a block to add one product to each of its sums.
    time: f64,
}

pub const THIN: Tile = Tile { rows: 16, columns: 64, slice_bytes: 256, stages: 4, time: 2.3 };
pub const SMALL: Tile = Tile { rows: 64, columns: 64, slice_bytes: 128, stages: 4, time: 3.4 };
pub const WIDE: Tile = Tile { rows: 64, columns: 128, slice_bytes: 128, stages: 4, time: 5.3 };
pub const LARGE: Tile = Tile { rows: 128, columns: 128, slice_bytes: 128, stages: 3, time: 8.7 };

/// A result of m × n, each the sum of k products.
#[derive(Clone, Copy)]
pub struct Product {
    pub m: u64,
    pub n: u64,
    pub k: u64,
    pub input: Element,
    /// A tile's columns are this far apart.
    pub classes: u64,
}

impl Product {
    fn tiles(self, tile: Tile) -> u64 {
        self.m.div_ceil(tile.rows) * self.n.div_ceil(tile.columns * self.classes) * self.classes
    }

    /// Estimates the time of the busiest multiprocessor.
    fn time(self, tile: Tile, shares: u64, multiprocessors: u64) -> f64 {
        let blocks = (self.tiles(tile) * shares).div_ceil(multiprocessors);
        let slice = tile.slice_bytes / self.input.bytes();
        // A block takes about the time of one more slice to start.
        let depth = self.k.div_ceil(shares).next_multiple_of(slice) + slice;
        let multiplying = (blocks * depth) as f64 * tile.time;
        let reading = self.input.bytes_for((self.m + self.n) * self.k) as f64 / BYTES_READ / multiprocessors as f64;
        let partial_sums = ((2 * blocks + shares) * tile.rows * tile.columns) as f64;
        multiplying.max(reading) + if shares > 1 { ARRIVAL_TIME + partial_sums * PARTIAL_SUM_TIME } else { 0.0 }
    }

    /// The tile and the number of shares that should finish first.
    fn fastest(self, tiles: &[Tile], multiprocessors: u64) -> (Tile, u64) {
        let time = |&(tile, shares): &(Tile, u64)| self.time(tile, shares, multiprocessors);
        let choices = iproduct!(tiles.iter().copied(), 1..=MOST_SHARES);
        let few_blocks = choices.filter(|&(tile, shares)| shares == 1 || self.tiles(tile) <= 2 * multiprocessors);
        few_blocks.min_by(|a, b| time(a).total_cmp(&time(b))).expect("a module has some tile")
    }

    /// Launches the entry for the best of a module's tiles. It takes the partial sums and the counts of arrivals, and
    /// then these tensors and values.
    pub fn launch(
        self,
        plan: &mut dyn PlanBuilder,
        (module, name, tiles): (Module, &str, &[Tile]),
        tensors: &[&str],
        values: &[u64],
    ) -> Result<Step> {
        let (tile @ Tile { rows, columns, .. }, shares) = self.fastest(tiles, native::multiprocessors(plan));
        let shared_tiles = if shares > 1 { self.tiles(tile) } else { 1 };
        plan.scratch("partial_sums", Element::F32, shared_tiles * shares * rows * columns)?;
        plan.flags("arrivals", shared_tiles)?;
        let module = Module { shared_bytes: ((rows + columns) * tile.slice_bytes * tile.stages) as u32, ..module };
        Kernel { module, threads: THREADS, tile: [rows, columns] }.launch(
            plan,
            &format!("{name}_{}_{rows}x{columns}", self.input),
            &[&["partial_sums", "arrivals"], tensors].concat(),
            values.iter().map(|&value| Argument::value(value as u32)),
            [self.tiles(tile), shares],
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_follow_the_rows_and_k_is_shared_only_where_they_leave_multiprocessors_idle() {
        for multiprocessors in [108, 132] {
            let fastest = |m, n, k| {
                Product { m, n, k, input: Element::Bf16, classes: 1 }.fastest(&[THIN, WIDE, LARGE], multiprocessors)
            };
            assert_eq!(fastest(8192, 8192, 8192), (LARGE, 1));
            assert_eq!(fastest(1, 28672, 4096), (THIN, 1));
            assert_eq!(fastest(1, 1, 1), (THIN, 1));
            assert!(matches!(fastest(64, 4096, 14336), (WIDE, 3..)));
            assert!(matches!(fastest(16, 1024, 4096), (THIN, 4..)));
        }
    }
}

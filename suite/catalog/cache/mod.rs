//! `cache`: read bandwidth against the working set.
//!
//! The whole device reads one array round and round, as a stream that is cut into runs. Each run has
//! a sum of its own, so no load can be dropped unseen.

mod simd;
mod variants;

use std::sync::OnceLock;

use crossflop_backends::{Ceilings, Error, Kind};
use rayon::prelude::*;

use super::{
    Accuracy, Axis, Benchmark, Case, Element, Group, Outputs, Params, Problem, RowKind, Scale, Stop, Tensor, Work,
    words::{self, Words},
};

/// The axis for the elements that an execution reads, at the least.
const READS: &str = "reads";
const DISCRETE_READS: u64 = 1 << 31;

/// The elements in a row of a run, and in a run.
const ROW: u64 = 1024;
const RUN: u64 = 27 * ROW;

/// With as many reads again, the stream's vectors can still be counted in 32 bits.
const MOST_ELEMENTS: u64 = 1 << 32;

#[derive(Clone, Copy)]
struct Stream {
    /// n, rounded up to whole vectors of four.
    len: u64,
    runs: u64,
}

impl Stream {
    fn of(case: &Case) -> Result<Self, Error> {
        if case.n() > MOST_ELEMENTS {
            return Err(Error::Unsupported("the working set can be up to n = 2^32".into()));
        }
        // In whole passes, so that the next execution starts with what was read longest ago.
        let len = case.n().next_multiple_of(4);
        Ok(Self { len, runs: case.count(READS)?.next_multiple_of(len).div_ceil(RUN) })
    }

    /// Each is the difference of two prefix sums, so the host reads the array only once. A run's
    /// number is added, so that runs over the same elements differ.
    fn sums(self, words: Words) -> Vec<u32> {
        let part = |first: u64, end: u64| words::sum((first..end).map(|at| words.at(at)));
        let rows = (0..self.len / ROW).into_par_iter().map(|row| part(row * ROW, (row + 1) * ROW));
        let rows = words::prefix_sums(rows.collect::<Vec<_>>());
        let before = |end: u64| rows[(end / ROW) as usize].wrapping_add(part(end / ROW * ROW, end));
        let whole = before(self.len);
        let streamed = |end: u64| whole.wrapping_mul((end / self.len) as u32).wrapping_add(before(end % self.len));
        let sum = |run: u64| streamed((run + 1) * RUN).wrapping_sub(streamed(run * RUN)).wrapping_add(run as u32);
        (0..self.runs).into_par_iter().map(sum).collect()
    }
}

struct Cache {
    stream: Stream,
    words: Words,
    sums: OnceLock<Vec<u32>>,
}

impl Problem for Cache {
    fn tensors(&self) -> Vec<Tensor> {
        vec![self.words.input("a", self.stream.len), Tensor::output("sums", Element::U32, [self.stream.runs])]
    }

    fn work(&self) -> Vec<Work> {
        vec![Work::Bytes((4 * RUN * self.stream.runs) as f64)]
    }

    fn ceiling(&self, _: &Ceilings) -> Option<f64> {
        None
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        words::compare(outputs, "sums", self.sums.get_or_init(|| self.stream.sums(self.words)))
    }
}

/// The default sweep, in elements. It is finer where first and last caches tend to end, and even the
/// coarse one has two sizes within most caches.
pub(super) fn working_sets(scale: Scale, _: &Params) -> Vec<u64> {
    let kib: &[u64] = if scale.is_quick { &[8, 16, 32, 128, 256] } else { &[8, 16, 32, 64, 128, 192, 256, 512] };
    let mib: &[u64] = match scale.is_quick {
        true => &[2, 4, 16, 64, 128, 256, 512],
        false => &[1, 2, 4, 8, 16, 24, 32, 48, 64, 128, 256, 512, 1024],
    };
    let most = match (scale.kind, scale.cache_bytes) {
        (Kind::Emulated, _) => scale.array_bytes.min(8 << 20),
        // A quick run's arrays may be too near the last cache to stand for memory.
        (_, Some(cache)) if scale.is_quick => (2 * scale.array_bytes).min((4 * cache).next_power_of_two()),
        (_, cache) => scale.array_bytes.min(cache.map_or(0, |cache| 8 * cache).max(512 << 20)),
    };
    let bytes = kib.iter().map(|kib| kib << 10).chain(mib.iter().map(|mib| mib << 20));
    bytes.filter(|&bytes| bytes <= most).map(|bytes| bytes / 4).collect()
}

/// Enough that the first cache is busy for far longer than a launch takes.
fn default_reads(scale: Scale, _: &Params) -> Vec<u64> {
    vec![match (scale.kind, scale.is_quick) {
        (Kind::Discrete, _) => DISCRETE_READS,
        (Kind::Integrated, _) | (Kind::Cpu, false) => 1 << 28,
        (Kind::Cpu, true) => 1 << 26,
        (Kind::Emulated, _) => 1 << 22,
    }]
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "read bandwidth, with a working set of n 32-bit elements",
        counted: "`reads` elements, rounded up to whole passes",
        axes: vec![
            Axis::size(working_sets),
            Axis::types(&[Element::U32]),
            Axis::amounts(READS, [1, 1 << 33], &[DISCRETE_READS]).by_device(default_reads),
        ],
        variants: variants::all(),
        is_warm: true,
        ..Benchmark::new("cache", Group::Memory, RowKind::CacheBandwidth, |case| {
            Ok(Box::new(Cache { stream: Stream::of(case)?, words: Words::new(case.seed), sums: OnceLock::new() }))
        })
    }
}

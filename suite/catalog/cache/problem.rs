//! The problem of `cache`: the whole device reads one tensor round and round.
//!
//! The reads form a stream that is cut into runs. Each run has a sum of its own, so no load can be dropped unseen.

use crate::catalog::common::*;

/// The axis for the least number of elements that an execution reads.
pub const READS: &str = "reads";

/// The elements that a workgroup reads at once, and those in a run.
pub const ROW: u64 = 1024;
pub const RUN: u64 = 27 * ROW;

pub struct Cache {
    /// The working set: n, rounded up to whole vectors of four.
    pub len: u64,
    pub runs: u64,
    a: Words,
    expected: OnceLock<Vec<u32>>,
}

impl Cache {
    pub fn new(case: &Case) -> Result<Self> {
        let len = case.n_up_to(1 << 32, "the stream's vectors are counted in 32 bits")?.next_multiple_of(4);
        // The reads are whole passes, so that the next execution starts with what was read longest ago.
        let runs = case.count(READS)?.next_multiple_of(len).div_ceil(RUN);
        Ok(Self { len, runs, a: Words::new(case.seed), expected: OnceLock::new() })
    }

    /// A run's sum is the difference of two prefix sums, so the host reads the tensor only once. The run's number is
    /// added, so that runs over the same elements differ.
    fn reference(&self) -> Vec<u32> {
        let &Self { len, runs, a, .. } = self;
        let part = |first: u64, end: u64| words::sum((first..end).map(|at| a.at(at)));
        let rows = (0..len / ROW).into_par_iter().map(|row| part(row * ROW, (row + 1) * ROW));
        let rows = words::prefix_sums(rows.collect::<Vec<_>>());
        let before = |end: u64| rows[(end / ROW) as usize].wrapping_add(part(end / ROW * ROW, end));
        let whole = before(len);
        let streamed = |end: u64| whole.wrapping_mul((end / len) as u32).wrapping_add(before(end % len));
        let sum = |run: u64| streamed((run + 1) * RUN).wrapping_sub(streamed(run * RUN)).wrapping_add(run as u32);
        (0..runs).into_par_iter().map(sum).collect()
    }
}

impl Problem for Cache {
    fn tensors(&self) -> Vec<Tensor> {
        vec![self.a.input("a", self.len), Tensor::output("sums", Element::U32, [self.runs])]
    }

    fn work(&self) -> Vec<Work> {
        vec![Work::Bytes((4 * RUN * self.runs) as f64)]
    }

    fn ceiling(&self, _: &Ceilings) -> Option<f64> {
        None
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        check::exactly(outputs, "sums", self.expected.get_or_init(|| self.reference()))
    }
}

//! The problem of `cache`: the whole device reads one tensor round and round.
//!
//! The reads form a stream that is cut into runs. Each run has a sum of its own, so no load can be dropped unseen.

use crate::catalog::common::*;

/// The axis for the least number of elements that an execution reads.
pub const READS: &str = "reads";

/// The elements that a workgroup reads at once, and those in a run.
pub const ROW: u64 = 1024;
pub const RUN: u64 = 27 * ROW;

/// The working set, which is n rounded up to whole vectors of four, and the number of runs.
pub fn extent(case: &Case) -> Result<(u64, u64)> {
    let len = case.n_up_to(1 << 32, "the stream's vectors are counted in 32 bits")?.next_multiple_of(4);
    // The reads are whole passes, so that the next execution starts with what was read longest ago.
    Ok((len, case.count(READS).next_multiple_of(len).div_ceil(RUN)))
}

/// A run's sum is the difference of two prefix sums, so the host reads the tensor only once. The run's number is
/// added, so that runs over the same elements differ.
fn reference(len: u64, runs: u64, a: Words) -> Vec<u32> {
    let part = |first: u64, end: u64| words::sum((first..end).map(|at| a.at(at)));
    let rows = (0..len / ROW).into_par_iter().map(|row| part(row * ROW, (row + 1) * ROW));
    let rows = words::prefix_sums(rows.collect::<Vec<_>>());
    let before = |end: u64| rows[(end / ROW) as usize].wrapping_add(part(end / ROW * ROW, end));
    let whole = before(len);
    let streamed = |end: u64| whole.wrapping_mul((end / len) as u32).wrapping_add(before(end % len));
    let sum = |run: u64| streamed((run + 1) * RUN).wrapping_sub(streamed(run * RUN)).wrapping_add(run as u32);
    (0..runs).into_par_iter().map(sum).collect()
}

pub fn problem(case: &Case) -> Result<Problem> {
    let ((len, runs), a) = (extent(case)?, Words::new(case.seed));
    let tensors = [a.input("a", len), Tensor::output("sums", Element::U32, [runs])];
    let work = [Work::Bytes((4 * RUN * runs) as f64)];
    let problem = Problem::new(tensors, work, check::against("sums", 0.0, move || reference(len, runs, a)));
    Ok(problem.with_ceiling(|_| None))
}

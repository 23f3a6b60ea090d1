//! `gather`: the useful bandwidth of reads that are strided, or scattered at random.
//!
//! Every `stride`th element of a tensor is read once, in order or shuffled. With a stride of 32, each read has a cache
//! line of 128 bytes to itself, so no cache can help in either order.

use super::common::*;

const STRIDE: &str = "stride";
const ORDER: &str = "order";
const RANDOM: &str = "random";

/// The reads that an invocation adds into its sum.
const TERMS: u64 = 16;

fn problem(case: &Case) -> Result<Problem> {
    let (n, stride) = (case.n_up_to(1 << 32, "an index has 32 bits")?, case.count(STRIDE));
    let (a, reads) = (Words::new(case.seed), n.div_ceil(stride));
    let invocations = reads.div_ceil(TERMS);
    let tensors = [a.input("a", n), Tensor::output("sums", Element::U32, [invocations])];
    let work = [Work::Bytes((4 * (reads + invocations)) as f64)];

    let shuffle = (case.word(ORDER) == RANDOM).then(|| Shuffle::new(reads));
    let read = move |k| a.at(shuffle.map_or(k, |shuffle| shuffle.at(k)) * stride);
    Ok(Problem::new(tensors, work, check::against("sums", 0.0, move || words::interleaved_sums(reads, TERMS, read))))
}

const SHADER: wgsl::File = wgsl::file!("gather");

/// Bounds the tries at one shuffled index, each of which is in range at least half the time.
const MOST_TRIES: u64 = 64;

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (stride, size) = (case.count(STRIDE), wgsl::workgroup_size(plan));
    let reads = case.n().div_ceil(stride);
    let invocations = reads.div_ceil(TERMS);
    Pass::new(SHADER.set("WG", size), TERMS * MOST_TRIES)
        .tensors(&["sums", "a"])
        .count("count", reads)
        .count("invocations", invocations)
        .count(STRIDE, stride)
        .count("bits", if case.word(ORDER) == RANDOM { Shuffle::new(reads).bits.into() } else { 0 })
        .dispatch(plan, wgsl::grid(invocations.div_ceil(size)))
}

/// Shuffled reads that share a line could hit in a cache, so they run only at a size that the user names.
fn default_n(scale: Scale, case: &Case) -> Vec<u64> {
    let shares_lines = case.count(STRIDE) < 32;
    if shares_lines && case.word(ORDER) == RANDOM {
        return Vec::new();
    }
    vec![scale.elements(Element::U32) / if scale.kind.is_gpu() { 1 } else { 8 }]
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "reads of every `stride`th of n 32-bit elements, in order or shuffled",
        counted: "n / stride elements, and a sum for each 16",
        axes: vec![
            Axis::size(default_n),
            Axis::types(&[Element::U32]),
            Axis::words(ORDER, &["linear", RANDOM]),
            Axis::counts(STRIDE, [1, 1 << 20], &[2, 8, 32]),
        ],
        variants: vec![Variant::wgsl(&[SHADER], portable).tuning(&[wgsl::ANY_WORKGROUP])],
        ..Benchmark::new("gather", Group::Memory, RowKind::Operation, problem)
    }
}

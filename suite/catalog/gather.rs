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

struct Gather {
    n: u64,
    a: Words,
    stride: u64,
    reads: u64,
    invocations: u64,
    shuffle: Option<Shuffle>,
    expected: OnceLock<Vec<u32>>,
}

impl Gather {
    fn new(case: &Case) -> Result<Self> {
        let (n, stride) = (case.n_up_to(1 << 32, "an index has 32 bits")?, case.count(STRIDE)?);
        let (a, reads) = (Words::new(case.seed), n.div_ceil(stride));
        let shuffle = (case.word(ORDER)? == RANDOM).then(|| Shuffle::new(reads));
        Ok(Self { n, a, stride, reads, invocations: reads.div_ceil(TERMS), shuffle, expected: OnceLock::new() })
    }

    fn reference(&self) -> Vec<u32> {
        let (&Self { a, stride, reads, shuffle, .. }, invocations) = (self, self.invocations as usize);
        let read = |k| a.at(shuffle.map_or(k, |shuffle| shuffle.at(k)) * stride);
        (0..invocations).into_par_iter().map(|i| words::sum((i as u64..reads).step_by(invocations).map(read))).collect()
    }
}

impl Problem for Gather {
    fn tensors(&self) -> Vec<Tensor> {
        vec![self.a.input("a", self.n), Tensor::output("sums", Element::U32, [self.invocations])]
    }

    fn work(&self) -> Vec<Work> {
        vec![Work::Bytes((4 * (self.reads + self.invocations)) as f64)]
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        check::exactly(outputs, "sums", self.expected.get_or_init(|| self.reference()))
    }
}

const SHADER: wgsl::File = wgsl::file!("gather");

/// Bounds the tries at one shuffled index, each of which is in range at least half the time.
const MOST_TRIES: u64 = 64;

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (gather, size) = (Gather::new(case)?, wgsl::workgroup_size(plan));
    Pass::new(SHADER.set("WG", size), TERMS * MOST_TRIES)
        .tensors(&["sums", "a"])
        .count("count", gather.reads)
        .count("invocations", gather.invocations)
        .count(STRIDE, gather.stride)
        .count("bits", gather.shuffle.map_or(0, |shuffle| shuffle.bits.into()))
        .dispatch(plan, wgsl::grid(gather.invocations.div_ceil(size)))
}

/// Shuffled reads that share a line could hit in a cache, so they run only at a size that the user names.
fn default_n(scale: Scale, params: &Params) -> Vec<u64> {
    let shares_lines = matches!(params.get(STRIDE), Some(&Value::Integer(stride)) if stride < 32);
    if shares_lines && params.get(ORDER) == Some(&RANDOM.into()) {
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
        ..Benchmark::new("gather", Group::Memory, RowKind::Operation, Gather::new)
    }
}

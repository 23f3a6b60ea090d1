//! `gather`: the useful bandwidth of reads that are strided, or scattered at random.
//!
//! Every `stride`th element of an array is read once, in order or shuffled. With a stride of 32, each
//! read has a line of 128 bytes to itself, so no cache can help in either order.

mod variants;

use std::sync::OnceLock;

use crossflop_backends::Error;
use rayon::prelude::*;

use super::{
    Accuracy, Axis, Benchmark, Case, Element, Group, Outputs, Params, Problem, RowKind, Scale, Stop, Tensor, Value,
    Work,
    shuffle::Shuffle,
    words::{self, Words},
};

const STRIDE: &str = "stride";
const ORDER: &str = "order";
const RANDOM: &str = "random";

/// The reads that go into one sum.
const TERMS: u64 = 16;

struct Gather {
    n: u64,
    words: Words,
    stride: u64,
    count: u64,
    shuffle: Option<Shuffle>,
    sums: OnceLock<Vec<u32>>,
}

impl Gather {
    fn of(case: &Case) -> Result<Self, Error> {
        if case.n() > 1 << 32 {
            return Err(Error::Unsupported("an index has 32 bits: the limit is n = 2^32".into()));
        }
        let stride = case.count(STRIDE)?;
        let count = case.n().div_ceil(stride);
        let shuffle = (case.word(ORDER)? == RANDOM).then(|| Shuffle::new(count));
        Ok(Self { n: case.n(), words: Words::new(case.seed), stride, count, shuffle, sums: OnceLock::new() })
    }

    fn invocations(&self) -> u64 {
        self.count.div_ceil(TERMS)
    }

    fn on_the_host(&self) -> Vec<u32> {
        let (&Self { stride, count, shuffle, .. }, invocations) = (self, self.invocations() as usize);
        let read = |k| self.words.at(shuffle.map_or(k, |shuffle| shuffle.at(k)) * stride);
        (0..invocations).into_par_iter().map(|i| words::sum((i as u64..count).step_by(invocations).map(read))).collect()
    }
}

impl Problem for Gather {
    fn tensors(&self) -> Vec<Tensor> {
        vec![self.words.input("a", self.n), Tensor::output("sums", Element::U32, [self.invocations()])]
    }

    fn work(&self) -> Vec<Work> {
        vec![Work::Bytes((4 * (self.count + self.invocations())) as f64)]
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        words::compare(outputs, "sums", self.sums.get_or_init(|| self.on_the_host()))
    }
}

/// Shuffled reads that share a line could hit in a cache, so they run only at a size that is named.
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
        variants: variants::all(),
        ..Benchmark::new("gather", Group::Memory, RowKind::Operation, |case| Ok(Box::new(Gather::of(case)?)))
    }
}

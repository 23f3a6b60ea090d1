//! `shared`: the read bandwidth of workgroup memory, with and without bank conflicts.
//!
//! In iteration k, invocation i sums 32 evenly spaced words of a table, from word i · stride + k on.

mod variants;

use crossflop_backends::{Ceilings, Error, Kind};

use super::{
    Accuracy, Axis, Benchmark, Case, Element, Group, Outputs, Params, Problem, RowKind, Scale, Stop, Tensor, Value,
    Work, check,
    words::{self, Words},
};

const STRIDE: &str = "stride";
const ITERATIONS: &str = "iterations";

/// The words that an iteration can start at, those that it reads, and the distance between them.
const STARTS: u64 = 2048;
const LOADS: u64 = 32;
const GAP: u64 = 64;
const WORDS: u64 = STARTS + LOADS * GAP;

struct Shared {
    n: u64,
    words: Words,
    stride: u64,
    iterations: u64,
}

impl Shared {
    fn of(case: &Case) -> Result<Self, Error> {
        Ok(Self {
            n: case.n(),
            words: Words::new(case.seed),
            stride: case.count(STRIDE)?,
            iterations: case.count(ITERATIONS)?,
        })
    }
}

impl Problem for Shared {
    fn tensors(&self) -> Vec<Tensor> {
        vec![self.words.input("a", WORDS), Tensor::output("sums", Element::U32, [self.n])]
    }

    fn work(&self) -> Vec<Work> {
        vec![Work::Bytes(self.n as f64 * (4 * LOADS * self.iterations) as f64)]
    }

    fn ceiling(&self, _: &Ceilings) -> Option<f64> {
        None
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let iteration = |start: u64| words::sum((0..LOADS).map(|load| self.words.at(start % STARTS + load * GAP)));
        let before = words::prefix_sums((0..STARTS + self.iterations).map(iteration));
        check::each(outputs, ("sums", self.n), 0.0, |i| {
            let first = (i * self.stride % STARTS) as usize;
            before[first + self.iterations as usize].wrapping_sub(before[first]).wrapping_add(i as u32).into()
        })
    }
}

/// Fewer where conflicts make each take longer, but enough to fill a large GPU.
fn default_n(scale: Scale, params: &Params) -> Vec<u64> {
    let conflicts = if let Some(Value::Integer(stride)) = params.get(STRIDE) { stride.trailing_zeros() } else { 0 };
    let most = match scale.kind {
        Kind::Discrete => 1 << 21,
        Kind::Integrated => 1 << 18,
        Kind::Emulated | Kind::Cpu => 1 << 12,
    };
    vec![most >> conflicts.min(3)]
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "n invocations read 32-bit words of workgroup memory, `stride` words apart",
        counted: "32n * iterations words",
        axes: vec![
            Axis::size(default_n),
            Axis::types(&[Element::U32]),
            Axis::counts(STRIDE, [1, 64], &[1, 2, 8, 32]),
            Axis::amounts(ITERATIONS, [1, 1 << 16], &[64]),
        ],
        variants: variants::all(),
        ..Benchmark::new("shared", Group::Memory, RowKind::WorkgroupMemory, |case| Ok(Box::new(Shared::of(case)?)))
    }
}

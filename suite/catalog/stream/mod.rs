//! `copy`, `mul`, `add`, `triad` and `nstream`: memory bandwidth, after McCalpin's STREAM.

mod simd;
mod variants;

use super::{
    Accuracy, Axis, Benchmark, Case, Group, Outputs, Problem, RowKind, Scale, Stop, Tensor, Values, Work, check,
};

const SCALAR: f64 = 3.0;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Op {
    Copy,
    Mul,
    Add,
    Triad,
    Nstream,
}

impl Op {
    /// The name, the formula and the work.
    fn words(self) -> [&'static str; 3] {
        match self {
            Self::Copy => ["copy", "out = a", "2n elements"],
            Self::Mul => ["mul", "out = 3a", "2n elements"],
            Self::Add => ["add", "out = a + b", "3n elements"],
            Self::Triad => ["triad", "out = a + 3b", "3n elements"],
            Self::Nstream => ["nstream", "out += a + 3b", "4n elements"],
        }
    }

    /// `out`, then the inputs.
    fn arrays(self) -> &'static [&'static str] {
        if matches!(self, Self::Copy | Self::Mul) { &["out", "a"] } else { &["out", "a", "b"] }
    }
}

struct Stream {
    op: Op,
    case: Case,
}

impl Stream {
    /// Of `out`, `a` and `b`.
    fn values(&self) -> [Values; 3] {
        [0, 1, 2].map(|stream| Values::new(self.case.seed, stream, self.case.element()))
    }
}

impl Problem for Stream {
    fn tensors(&self) -> Vec<Tensor> {
        let [out, a, b] = self.values();
        let n = self.case.n();
        let out = if self.op == Op::Nstream {
            Tensor::updated("out", [n], out)
        } else {
            Tensor::output("out", self.case.element(), [n])
        };
        [out, Tensor::input("a", [n], a), Tensor::input("b", [n], b)][..self.op.arrays().len()].to_vec()
    }

    fn work(&self) -> Vec<Work> {
        [Work::Bytes(self.case.bytes_in(self.op.arrays().len() + usize::from(self.op == Op::Nstream)))]
            .into_iter()
            .chain((self.op == Op::Triad).then_some(Work::Flops(2.0 * self.case.n() as f64)))
            .collect()
    }

    fn repeats_alike(&self) -> bool {
        true
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let ([old, a, b], out) = (self.values(), ("out", self.case.n()));
        // Three roundings of numbers under 16, on the device and again here, in any order.
        let rounding = 16.0 * self.case.element().epsilon();
        match self.op {
            Op::Copy => check::each(outputs, out, 0.0, |i| a.at(i)),
            Op::Mul => check::each(outputs, out, rounding, |i| SCALAR * a.at(i)),
            Op::Add => check::each(outputs, out, rounding, |i| a.at(i) + b.at(i)),
            Op::Triad => check::each(outputs, out, rounding, |i| a.at(i) + SCALAR * b.at(i)),
            Op::Nstream => {
                // Each execution of a batch adds 1 at the least, and rounds a sum that has grown.
                let times = f64::from(outputs.executions());
                check::each(outputs, out, rounding * times * times, |i| {
                    old.at(i) + times * (a.at(i) + SCALAR * b.at(i))
                })
            }
        }
    }
}

pub(super) fn benchmarks() -> Vec<Benchmark> {
    let benchmark = |op: Op| {
        let [name, summary, counted] = op.words();
        Benchmark {
            summary,
            counted,
            axes: vec![
                Axis::size(|scale: Scale, params| vec![scale.for_streaming().elements(Axis::element(params))]),
                Axis::bandwidth_types(),
            ],
            variants: variants::of(op),
            is_always_metered: op == Op::Triad,
            ..Benchmark::new(name, Group::Bandwidth, RowKind::Stream, move |case| {
                Ok(Box::new(Stream { op, case: case.clone() }))
            })
        }
    };
    [Op::Copy, Op::Mul, Op::Add, Op::Triad, Op::Nstream].map(benchmark).into()
}

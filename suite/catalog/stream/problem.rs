//! The problems of the stream benchmarks, each of which computes one tensor from others, element by element.

use crate::catalog::common::*;

pub const SCALAR: f64 = 3.0;

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Op {
    Copy,
    Mul,
    Add,
    Triad,
    Nstream,
}

impl Op {
    /// The output, and then the inputs.
    pub fn tensors(self) -> &'static [&'static str] {
        if matches!(self, Self::Copy | Self::Mul) { &["out", "a"] } else { &["out", "a", "b"] }
    }
}

pub struct Stream {
    op: Op,
    n: u64,
    element: Element,
    /// The initial values of `out`, `a` and `b`.
    values: [Values; 3],
}

impl Stream {
    pub fn new(op: Op, case: &Case) -> Self {
        let element = case.element();
        Self { op, n: case.n(), element, values: [0, 1, 2].map(|stream| Values::new(case.seed, stream, element)) }
    }
}

impl Problem for Stream {
    fn tensors(&self) -> Vec<Tensor> {
        let &Self { op, n, element, values: [out, a, b] } = self;
        let out =
            if op == Op::Nstream { Tensor::updated("out", [n], out) } else { Tensor::output("out", element, [n]) };
        [out, Tensor::input("a", [n], a), Tensor::input("b", [n], b)][..op.tensors().len()].to_vec()
    }

    /// `nstream` reads its output as well as writing it.
    fn work(&self) -> Vec<Work> {
        let passes = self.op.tensors().len() + usize::from(self.op == Op::Nstream);
        let bytes = Work::Bytes(passes as f64 * self.n as f64 * self.element.bytes() as f64);
        if self.op == Op::Triad { vec![bytes, Work::Flops(2.0 * self.n as f64)] } else { vec![bytes] }
    }

    fn repeats_alike(&self) -> bool {
        true
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let ([old, a, b], out) = (self.values, ("out", self.n));
        // This allows three roundings of numbers under 16, on the device and again here, in any order.
        let rounding = 16.0 * self.element.epsilon();
        match self.op {
            Op::Copy => check::each(outputs, out, 0.0, |i| a.at(i)),
            Op::Mul => check::each(outputs, out, rounding, |i| SCALAR * a.at(i)),
            Op::Add => check::each(outputs, out, rounding, |i| a.at(i) + b.at(i)),
            Op::Triad => check::each(outputs, out, rounding, |i| a.at(i) + SCALAR * b.at(i)),
            Op::Nstream => {
                // Each execution of a batch adds at least 1, and rounds a sum that has grown.
                let times = f64::from(outputs.executions());
                let expected = |i| old.at(i) + times * (a.at(i) + SCALAR * b.at(i));
                check::each(outputs, out, rounding * times * times, expected)
            }
        }
    }
}

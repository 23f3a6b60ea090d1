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

pub fn problem(op: Op, case: &Case) -> Problem {
    let (n, element) = (case.n(), case.element());
    let [old, a, b] = [0, 1, 2].map(|stream| Values::new(case.seed, stream, element));
    let out = if op == Op::Nstream { Tensor::updated("out", [n], old) } else { Tensor::output("out", element, [n]) };
    let tensors = &[out, Tensor::input("a", [n], a), Tensor::input("b", [n], b)][..op.tensors().len()];

    // `nstream` reads its output as well as writing it.
    let passes = tensors.len() + usize::from(op == Op::Nstream);
    let bytes = Work::Bytes(passes as f64 * n as f64 * element.bytes() as f64);
    let work = if op == Op::Triad { vec![bytes, Work::Flops(2.0 * n as f64)] } else { vec![bytes] };

    // This allows three roundings of numbers under 16, on the device and again here, in any order.
    let (rounding, out) = (16.0 * element.epsilon(), ("out", n));
    let problem = Problem::new(tensors, work, move |outputs| match op {
        Op::Copy => check::each(outputs, out, 0.0, |i| a.at(i)),
        Op::Mul => check::each(outputs, out, rounding, |i| SCALAR * a.at(i)),
        Op::Add => check::each(outputs, out, rounding, |i| a.at(i) + b.at(i)),
        Op::Triad => check::each(outputs, out, rounding, |i| a.at(i) + SCALAR * b.at(i)),
        Op::Nstream => {
            // Each execution of a batch adds at least 1, and rounds a sum that has grown.
            let times = f64::from(outputs.executions());
            check::each(outputs, out, rounding * times * times, |i| old.at(i) + times * (a.at(i) + SCALAR * b.at(i)))
        }
    });
    Problem { repeats_alike: true, ..problem }
}

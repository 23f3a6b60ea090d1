//! `dot` and `reduce`: read bandwidth, with a sum over the whole device.

mod count;
mod simd;
mod variants;

use std::sync::OnceLock;

use crossflop_backends::Error;
use rayon::prelude::*;

use super::{
    Accuracy, Axis, Benchmark, Case, Element, Group, Outputs, Problem, RowKind, Scale, Stop, Tensor, Values, Work,
    check,
};

/// These last terms are positive, so that a tail which is skipped cannot cancel itself out.
const POSITIVE_TAIL: u64 = 256;

/// Beyond this, a right f32 sum could be off by as much as a missing term.
const MOST_F32_TERMS: u64 = 1 << 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Op {
    Dot,
    Reduce,
}

impl Op {
    fn inputs(self) -> &'static [&'static str] {
        if self == Self::Dot { &["a", "b"] } else { &["a"] }
    }
}

struct Sum {
    op: Op,
    case: Case,
    expected: OnceLock<f64>,
}

/// A tree's rounding grows as the root of n, to 0.04 at 2^28 in f32. The tolerance stays about 12
/// times that, and always under 1, the least that a term adds.
fn tolerance(case: &Case) -> f64 {
    let in_f32 = ((case.n() as f64).sqrt() / 32_768.0).clamp(1.0 / 128.0, 0.5);
    match case.element() {
        Element::F64 => in_f32 / f64::from(1 << 20),
        _ => in_f32,
    }
}

impl Sum {
    fn pose(op: Op, case: &Case) -> Result<Box<dyn Problem>, Error> {
        if case.element() == Element::F32 && case.n() > MOST_F32_TERMS {
            return Err(Error::Unsupported("an f32 sum can be checked up to n = 2^32".into()));
        }
        Ok(Box::new(Self { op, case: case.clone(), expected: OnceLock::new() }))
    }

    fn values(&self) -> [Values; 2] {
        [1, 2].map(|stream| {
            Values::new(self.case.seed, stream, self.case.element())
                .positive_from(self.case.n().saturating_sub(POSITIVE_TAIL))
        })
    }

    /// In blocks, so that its own rounding stays far under the tolerance for f64.
    fn on_the_host(&self) -> f64 {
        const BLOCK: u64 = 1 << 14;
        let ([a, b], n, op) = (self.values(), self.case.n(), self.op);
        let term = |i| if op == Op::Dot { a.at(i) * b.at(i) } else { a.at(i) };
        let block = |block| (block * BLOCK..n.min((block + 1) * BLOCK)).map(term).sum();
        (0..n.div_ceil(BLOCK)).into_par_iter().map(block).collect::<Vec<f64>>().into_iter().sum()
    }
}

impl Problem for Sum {
    fn tensors(&self) -> Vec<Tensor> {
        let inputs = self.op.inputs().iter().zip(self.values());
        let inputs = inputs.map(|(name, values)| Tensor::input(name, [self.case.n()], values));
        inputs.chain([Tensor::output("sum", self.case.element(), [1])]).collect()
    }

    fn work(&self) -> Vec<Work> {
        [Work::Bytes(self.case.bytes_in(self.op.inputs().len()))]
            .into_iter()
            .chain((self.op == Op::Dot).then_some(Work::Flops(2.0 * self.case.n() as f64)))
            .collect()
    }

    fn extra_checks(&self) -> Vec<Box<dyn Problem>> {
        count::all(self.op, &self.case)
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let (found, expected) = (outputs.read("sum", 0..1)?[0], *self.expected.get_or_init(|| self.on_the_host()));
        check::one(|| "the sum".into(), found, expected, tolerance(&self.case))
    }
}

pub(super) fn benchmarks() -> Vec<Benchmark> {
    let benchmark = |(op, name, summary, counted)| Benchmark {
        summary,
        counted,
        axes: vec![
            Axis::size(|scale: Scale, params| vec![scale.elements(Axis::element(params))]),
            Axis::bandwidth_types(),
        ],
        variants: variants::of(op),
        ..Benchmark::new(name, Group::Bandwidth, RowKind::Stream, move |case| Sum::pose(op, case))
    };
    let dot = (Op::Dot, "dot", "the sum of a[i] * b[i]", "2n elements");
    [dot, (Op::Reduce, "reduce", "the sum of a[i]", "n elements")].map(benchmark).into()
}

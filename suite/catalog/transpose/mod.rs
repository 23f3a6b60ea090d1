//! `transpose`: a square, row-major matrix of f32, into another.

mod variants;

use crossflop_backends::{Error, Result};

use super::{
    Accuracy, Axis, Benchmark, Case, Element, Group, Outputs, Params, Problem, RowKind, Scale, Stop, Tensor, Values,
    Work, check,
};

struct Transpose {
    n: u64,
    a: Values,
}

impl Transpose {
    fn pose(case: &Case) -> Result<Box<dyn Problem>> {
        if case.n() > u32::MAX.into() {
            return Err(Error::Unsupported(format!("n is the side of a matrix: the limit is {}", u32::MAX)));
        }
        Ok(Box::new(Self { n: case.n(), a: Values::new(case.seed, 1, Element::F32) }))
    }
}

impl Problem for Transpose {
    fn tensors(&self) -> Vec<Tensor> {
        vec![Tensor::input("a", [self.n.pow(2)], self.a), Tensor::output("out", Element::F32, [self.n.pow(2)])]
    }

    fn work(&self) -> Vec<Work> {
        vec![Work::Bytes(8.0 * self.n.pow(2) as f64)]
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let Self { n, a } = *self;
        let column = |row, into: &mut [f64]| check::work_out(into, move |at| a.at(at * n + row));
        check::each_row(outputs, ("out", n * n), n, |_| 0.0, column)
    }
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "the transpose of a square matrix of side n",
        counted: "2n^2 elements",
        axes: vec![
            Axis::size(|scale: Scale, _: &Params| vec![scale.for_streaming().square_side()]),
            Axis::types(&[Element::F32]),
        ],
        variants: variants::all(),
        ..Benchmark::new("transpose", Group::Algorithms, RowKind::Algorithm, Transpose::pose)
    }
}

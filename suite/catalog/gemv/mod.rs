//! `gemv`: y = A · x for a square, row-major matrix of f32.

mod variants;

use std::sync::OnceLock;

use crossflop_backends::{Error, Result};
use rayon::prelude::*;

use super::{
    Accuracy, Axis, Benchmark, Case, Element, Group, Outputs, Params, Problem, RowKind, Scale, Seed, Stop, Tensor,
    Values, Work, check,
};

/// Here the tolerance reaches half of the smallest term.
const LONGEST_SIDE: u64 = 1 << 18;

struct Gemv {
    n: u64,
    seed: Seed,
    expected: OnceLock<Vec<f64>>,
}

fn values(seed: Seed) -> [Values; 2] {
    [1, 2].map(|stream| Values::new(seed, stream, Element::F32))
}

impl Gemv {
    fn pose(case: &Case) -> Result<Box<dyn Problem>> {
        if case.n() > LONGEST_SIDE {
            return Err(Error::Unsupported(format!(
                "n is the side of a matrix, and can be checked up to {LONGEST_SIDE}"
            )));
        }
        Ok(Box::new(Self { n: case.n(), seed: case.seed, expected: OnceLock::new() }))
    }

    fn on_the_host(&self) -> Vec<f64> {
        let (n, [a, x]) = (self.n, values(self.seed));
        let x: Vec<_> = (0..n).map(|column| x.at(column)).collect();
        let times_x = |elements: &mut Vec<f64>, row: u64| {
            check::work_out(elements, move |column| a.at(row * n + column));
            elements.iter().zip(&x).map(|(a, x)| a * x).sum()
        };
        (0..n).into_par_iter().map_init(|| vec![0.0; x.len()], times_x).collect()
    }
}

impl Problem for Gemv {
    fn tensors(&self) -> Vec<Tensor> {
        let ([a, x], n) = (values(self.seed), self.n);
        vec![Tensor::input("a", [n * n], a), Tensor::input("x", [n], x), Tensor::output("y", Element::F32, [n])]
    }

    fn work(&self) -> Vec<Work> {
        vec![Work::Bytes(4.0 * (self.n * (self.n + 2)) as f64), Work::Flops(2.0 * self.n.pow(2) as f64)]
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let expected = self.expected.get_or_init(|| self.on_the_host());
        // One accumulator rounds n times, by the ε of a sum near √n, and those errors add up as √n.
        let tolerance = 16.0 * Element::F32.epsilon() * self.n as f64;
        check::each(outputs, ("y", self.n), tolerance, |row| expected[row as usize])
    }
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "a square matrix of side n times a vector",
        counted: "n^2 + 2n elements",
        axes: vec![Axis::size(|scale: Scale, _: &Params| vec![scale.square_side()]), Axis::types(&[Element::F32])],
        variants: variants::all(),
        ..Benchmark::new("gemv", Group::Algorithms, RowKind::Algorithm, Gemv::pose)
    }
}

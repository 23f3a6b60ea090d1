//! `stencil`: a step of heat diffusion, by seven points, in a cube of f32.
//!
//! A cell becomes a quarter of itself and an eighth of each of its six neighbours. A neighbour
//! beyond a face is the cell itself.

mod variants;

use crossflop_backends::{Error, Kind, Result};

use super::{
    Accuracy, Axis, Benchmark, Case, Element, Group, Outputs, Params, Problem, RowKind, Scale, Stop, Tensor, Values,
    Work, check,
};

/// The cube's bytes have to be counted in 64 bits.
const LONGEST_SIDE: u64 = 1 << 20;

#[derive(Clone, Copy)]
struct Stencil {
    n: u64,
    a: Values,
}

impl Stencil {
    fn pose(case: &Case) -> Result<Box<dyn Problem>> {
        if case.n() > LONGEST_SIDE {
            return Err(Error::Unsupported(format!("n is the side of a cube: the limit is {LONGEST_SIDE}")));
        }
        Ok(Box::new(Self { n: case.n(), a: Values::new(case.seed, 1, Element::F32) }))
    }

    /// The results along x.
    fn on_the_host(self, row: u64, into: &mut [f64]) {
        let Self { n, a } = self;
        let (y, z) = (row % n, row / n);
        let (before, after) = (|at: u64| at.max(1) - 1, |at: u64| (at + 1).min(n - 1));
        let [own, north, south, below, above] =
            [(y, z), (before(y), z), (after(y), z), (y, before(z)), (y, after(z))].map(|(y, z)| (z * n + y) * n);
        check::work_out(into, move |x| {
            let along = a.at(own + before(x)) + a.at(own + after(x));
            a.at(own + x) / 4.0 + (along + a.at(north + x) + a.at(south + x) + a.at(below + x) + a.at(above + x)) / 8.0
        });
    }
}

impl Problem for Stencil {
    fn tensors(&self) -> Vec<Tensor> {
        vec![Tensor::input("a", [self.n.pow(3)], self.a), Tensor::output("out", Element::F32, [self.n.pow(3)])]
    }

    /// A cell takes six additions and two multiplications.
    fn work(&self) -> Vec<Work> {
        vec![Work::Bytes(8.0 * self.n.pow(3) as f64), Work::Flops(8.0 * self.n.pow(3) as f64)]
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let tolerance = |_| 16.0 * Element::F32.epsilon();
        check::each_row(outputs, ("out", self.n.pow(3)), self.n, tolerance, |row, into| self.on_the_host(row, into))
    }
}

/// The two cubes together are at most one array of a bandwidth benchmark.
fn default_n(scale: Scale, _: &Params) -> Vec<u64> {
    let bytes = if scale.kind == Kind::Emulated { scale.footprint_bytes() } else { scale.array_bytes };
    (1..).map(|step| 32 * step).take_while(|side: &u64| 8 * side.pow(3) <= bytes).last().into_iter().collect()
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "a seven-point stencil over a cube of side n",
        counted: "2n^3 elements",
        axes: vec![Axis::size(default_n), Axis::types(&[Element::F32])],
        variants: variants::all(),
        ..Benchmark::new("stencil", Group::Algorithms, RowKind::Algorithm, Stencil::pose)
    }
}

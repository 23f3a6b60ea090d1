//! `mma`: the peak rate of the matrix units.
//!
//! Each of n blocks of 64 × 64 sums gets A · B added to it `iterations` times, where A is 64 × 32.
//! The factors are random integers of ±1 to ±8, which every type holds, so every sum is an integer.
//!
//! Hopper adds fp8 products with about 14 bits, which such sums would outgrow in a few iterations. So
//! the far half of the depth all but undoes the near half: A's is the same, and B's is the negative,
//! but for one element of each column, which is off by 1. An iteration then changes every sum by 1 to
//! 7, and either half alone changes it by far more. The matrix units cannot tell, and do all the work.

mod variants;

use std::sync::OnceLock;

use crossflop_backends::{Ceilings, Error, Kind};

use super::{
    Accuracy, Axis, Benchmark, Case, Contents, Element, Group, Outputs, Params, Problem, RowKind, Scale, Seed, Stop,
    Tensor, Work, check, scramble,
};

const ITERATIONS: &str = "iterations";
const BLOCK: u64 = 64;
const DEPTH: u64 = 32;
const HALF: u64 = DEPTH / 2;
/// The blocks take turns at this many matrices A. It is a prime, so that no grid lines up with it.
const PANELS: u64 = 13;
/// Of an element of A, and of B's near half.
const LARGEST: u64 = 7;

/// A missing product is 1 at least. What is left over is for matrix units that round even an exact sum.
const TOLERANCE: f64 = 0.25;

struct Mma {
    case: Case,
    iterations: u64,
    /// A · B, for each panel.
    products: OnceLock<Vec<f64>>,
}

/// From 1 to `largest`, with either sign.
fn random(stream: u64, index: u64, largest: u64) -> f64 {
    let bits = scramble(stream, index);
    (1 + bits / 2 % largest) as f64 * if bits & 1 == 0 { 1.0 } else { -1.0 }
}

/// Row-major, one panel after another.
fn a(seed: Seed, index: u64) -> f64 {
    random(seed.stream(1), index / DEPTH * HALF + index % HALF, LARGEST)
}

/// Column-major.
fn b(seed: Seed, index: u64) -> f64 {
    let (column, k) = (index / DEPTH, index % DEPTH);
    let near = random(seed.stream(2), column * HALF + k % HALF, LARGEST);
    let is_off = k % HALF == scramble(seed.stream(3), column) % HALF;
    if k < HALF { near } else { -near - if is_off { near.signum() } else { 0.0 } }
}

fn products(seed: Seed) -> Vec<f64> {
    let [a, b] = [(a as fn(Seed, u64) -> f64, PANELS), (b, 1)]
        .map(|(element, panels)| (0..panels * BLOCK * DEPTH).map(|at| element(seed, at)).collect::<Vec<_>>());
    let dot = |row: &[f64], column: &[f64]| row.iter().zip(column).map(|(a, b)| a * b).sum();
    a.chunks(DEPTH as usize).flat_map(|row| b.chunks(DEPTH as usize).map(move |column| dot(row, column))).collect()
}

/// Up to here every partial sum is exact, in whatever order an iteration's products are added.
fn most_iterations(ty: Element) -> u64 {
    let bits = if ty == Element::Fp8 { 13 } else { 23 };
    ((1 << bits) - DEPTH * LARGEST * (LARGEST + 1)) / LARGEST
}

impl Mma {
    fn pose(case: &Case) -> Result<Box<dyn Problem>, Error> {
        let (iterations, most) = (case.count(ITERATIONS)?, most_iterations(case.element()));
        if iterations > most {
            return Err(Error::Unsupported(format!(
                "sums of {} are exact up to {most} iterations",
                case.element().name()
            )));
        }
        Ok(Box::new(Self { case: case.clone(), iterations, products: OnceLock::new() }))
    }

    fn sums(&self) -> u64 {
        self.case.n().saturating_mul(BLOCK * BLOCK)
    }
}

impl Problem for Mma {
    fn tensors(&self) -> Vec<Tensor> {
        let (ty, seed) = (self.case.element(), self.case.seed);
        vec![
            Tensor::input("a", [PANELS * BLOCK * DEPTH], Contents::narrowed(ty, move |index| a(seed, index))),
            Tensor::input("b", [BLOCK * DEPTH], Contents::narrowed(ty, move |index| b(seed, index))),
            Tensor::output("c", if ty == Element::I8 { Element::I32 } else { Element::F32 }, [self.sums()]),
        ]
    }

    fn work(&self) -> Vec<Work> {
        let count = 2.0 * self.sums() as f64 * (DEPTH * self.iterations) as f64;
        vec![if self.case.element() == Element::I8 { Work::Operations(count) } else { Work::Flops(count) }]
    }

    fn ceiling(&self, chip: &Ceilings) -> Option<f64> {
        match self.case.element() {
            Element::F16 | Element::Bf16 => chip.matrix_f16,
            Element::Tf32 => chip.matrix_tf32,
            Element::Fp8 => chip.matrix_fp8,
            _ => chip.matrix_i8,
        }
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let (products, times) = (self.products.get_or_init(|| products(self.case.seed)), self.iterations as f64);
        check::each(outputs, ("c", self.sums()), TOLERANCE, |i| {
            times * products[(i % (PANELS * BLOCK * BLOCK)) as usize]
        })
    }
}

fn default_n(scale: Scale, _: &Params) -> Vec<u64> {
    vec![match scale.kind {
        // Several times what a large card holds at once, since it deals out the last ones unevenly.
        Kind::Discrete => 8192,
        Kind::Integrated => 1024,
        Kind::Emulated | Kind::Cpu => 4,
    }]
}

pub(super) fn benchmark() -> Benchmark {
    let types = Axis::types(&[Element::F16, Element::Bf16, Element::Tf32, Element::Fp8, Element::I8]);
    Benchmark {
        summary: "products of 64x32 by 32x64 on the matrix units, added up in n blocks",
        counted: "2 * 64 * 64 * 32 * n * iterations FLOP, or operations in i8",
        axes: vec![Axis::size(default_n), types, Axis::amounts(ITERATIONS, [1, 1 << 20], &[512])],
        variants: variants::all(),
        ..Benchmark::new("mma", Group::Arithmetic, RowKind::MatrixPeak, Mma::pose)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_iteration_changes_every_sum_and_by_little() {
        assert!((0..8).map(Seed).flat_map(products).all(|product| (1.0..=7.0).contains(&product.abs())));
    }

    /// `m16n8k8` is the smallest instruction, and cooperative matrices go down to 8 × 8 × 8.
    #[test]
    fn no_piece_of_a_product_that_an_instruction_computes_is_all_zero() {
        let piece = |row: u64, column: u64, near: u64| -> f64 {
            (near..near + 8).map(|k| a(Seed(0), row * DEPTH + k) * b(Seed(0), column * DEPTH + k)).sum()
        };
        for square in 0..PANELS * 64 {
            let (top, left) = (square / 8 * 8, square % 8 * 8);
            for (near, depth) in [(0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32)] {
                let sum = |at: u64| {
                    (near..near + depth).step_by(8).map(|k| piece(top + at / 8, left + at % 8, k)).sum::<f64>()
                };
                assert!((0..64).any(|at| sum(at).abs() >= 1.0), "{top}, {left}, {near}");
            }
        }
    }
}

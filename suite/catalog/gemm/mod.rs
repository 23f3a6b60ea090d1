//! `gemm`: C = A · B for square, row-major matrices. A and B are f32 or f16, and C is f32.
//!
//! The check is Freivalds's: for a random vector r of ±1, C·r must be A·(B·r). Taken over whole rows,
//! rounding would hide an element that is off by 1, so it is taken over each block of 256 columns.
//! Several wrong elements in a block can cancel under one r, so there are four. That is a 64th of the
//! product's work.

mod simd;
mod variants;

use std::sync::OnceLock;

use crossflop_backends::{Ceilings, Error, Kind};
use rayon::prelude::*;

use super::{
    Accuracy, Axis, Benchmark, Case, Element, Group, Outputs, Params, Problem, RowKind, Scale, Seed, Stop, Tensor,
    Values, Work, check,
};

const BLOCK: usize = 256;
const PROBES: usize = 4;

/// Rounding grows with n, and beyond this it nears the tolerance. Matrix units cut their sums short
/// and do not round them, so f16 gets there sooner.
fn longest_side(ty: Element) -> u64 {
    if ty == Element::F16 { 8192 } else { 32_768 }
}

struct Gemm {
    n: usize,
    inputs: Element,
    seed: Seed,
    /// A·(B·r): for each row, a value for each block and each r.
    expected: OnceLock<Vec<Vec<f64>>>,
}

fn values(seed: Seed, ty: Element) -> [Values; 3] {
    [1, 2, 3].map(|stream| Values::new(seed, stream, ty))
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

/// A row times each r, block by block.
fn project(row: &[f64], r: &[Vec<f64>; PROBES]) -> Vec<f64> {
    let blocks = row.chunks(BLOCK).enumerate();
    blocks.flat_map(|(block, row)| r.iter().map(move |r| dot(row, &r[block * BLOCK..]))).collect()
}

impl Gemm {
    fn pose(case: &Case) -> Result<Box<dyn Problem>, Error> {
        let longest = longest_side(case.element());
        if case.n() > longest {
            return Err(Error::Unsupported(format!("n is the side of a matrix, and can be checked up to {longest}")));
        }
        Ok(Box::new(Self { n: case.n() as usize, inputs: case.element(), seed: case.seed, expected: OnceLock::new() }))
    }

    fn on_the_host(&self, r: &[Vec<f64>; PROBES]) -> Vec<Vec<f64>> {
        let (n, [a, b, _]) = (self.n, values(self.seed, self.inputs));
        let row = |of: Values, row: usize| (row * n..(row + 1) * n).map(move |i| of.at(i as u64));
        let b_r: Vec<_> = (0..n).into_par_iter().map(|k| project(&row(b, k).collect::<Vec<_>>(), r)).collect();
        let times_b_r = |i| {
            let mut sums = vec![0.0; n.div_ceil(BLOCK) * PROBES];
            for (a, b_r) in row(a, i).zip(&b_r) {
                sums.iter_mut().zip(b_r).for_each(|(sum, b_r)| *sum += a * b_r);
            }
            sums
        };
        (0..n).into_par_iter().map(times_b_r).collect()
    }
}

impl Problem for Gemm {
    fn tensors(&self) -> Vec<Tensor> {
        let ([a, b, _], len) = (values(self.seed, self.inputs), (self.n * self.n) as u64);
        vec![Tensor::input("a", [len], a), Tensor::input("b", [len], b), Tensor::output("c", Element::F32, [len])]
    }

    /// A and B are read, and C is written in f32.
    fn work(&self) -> Vec<Work> {
        vec![
            Work::Flops(2.0 * (self.n as f64).powi(3)),
            Work::Bytes((2 * self.inputs.bytes() + 4) as f64 * (self.n as f64).powi(2)),
        ]
    }

    fn ceiling(&self, chip: &Ceilings) -> Option<f64> {
        if self.inputs == Element::F16 { chip.matrix_f16 } else { chip.f32 }
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let (n, [_, _, signs]) = (self.n, values(self.seed, self.inputs));
        let r =
            std::array::from_fn(|probe| (probe * n..(probe + 1) * n).map(|i| signs.at(i as u64).signum()).collect());
        let expected = self.expected.get_or_init(|| self.on_the_host(&r));
        // Rounding grows about as n does, and TF32's is far above this.
        let tolerance = (n as f64 / 8192.0).min(0.5);
        let rows = check::BATCH as usize / n;
        check::worst((0..n).step_by(rows).map(|top| {
            let found = outputs.read("c", (top * n) as u64..(n.min(top + rows) * n) as u64)?;
            let verdicts = found.par_chunks(n).enumerate().map(|(below, row)| {
                let sums = project(row, &r).into_iter().zip(&expected[top + below]).enumerate();
                check::worst(sums.map(|(sum, (found, &expected))| {
                    let left = sum / PROBES * BLOCK;
                    let name = || format!("a checksum of c[{}][{left}..{}]", top + below, n.min(left + BLOCK));
                    check::one(name, found, expected, tolerance)
                }))
            });
            check::worst(verdicts.collect::<Vec<_>>())
        }))
    }
}

fn default_n(scale: Scale, params: &Params) -> Vec<u64> {
    vec![match scale.kind {
        Kind::Emulated if Axis::element(params) == Element::F16 => 512,
        // The matrix units finish a smaller product before they are all busy.
        Kind::Discrete if !scale.is_quick || Axis::element(params) == Element::F16 => 4096,
        Kind::Discrete | Kind::Integrated => 2048,
        Kind::Emulated | Kind::Cpu => 1024,
    }]
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "the product of two square matrices of side n",
        counted: "2n^3 FLOP",
        axes: vec![Axis::size(default_n), Axis::types(&[Element::F16, Element::F32])],
        variants: variants::all(),
        is_always_metered: true,
        ..Benchmark::new("gemm", Group::Algorithms, RowKind::Algorithm, Gemm::pose)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The textbook product in f32, of inputs cut to this many bits of fraction.
    fn product(n: usize, fraction_bits: u32) -> Vec<f64> {
        let cut = |value: f64| f32::from_bits((value as f32).to_bits() & !0 << (23 - fraction_bits));
        let [a, b, _] =
            values(Seed(0), Element::F32).map(|of| (0..(n * n) as u64).map(|i| cut(of.at(i))).collect::<Vec<_>>());
        (0..n * n).map(|at| (0..n).map(|k| a[at / n * n + k] * b[k * n + at % n]).sum::<f32>().into()).collect()
    }

    #[test]
    fn f32_passes_and_tf32_or_a_transposed_result_does_not() {
        let gemm = Gemm { n: 257, inputs: Element::F32, seed: Seed(0), expected: OnceLock::new() };
        let mut right = product(257, 23);
        gemm.check(&mut right).unwrap();
        assert!(gemm.check(&mut product(257, 10)).is_err());
        let mut transposed: Vec<_> = (0..257 * 257).map(|at| right[at % 257 * 257 + at / 257]).collect();
        assert!(gemm.check(&mut transposed).is_err());
    }

    #[test]
    fn f16_has_to_be_summed_in_f32() {
        let n = 257;
        let gemm = Gemm { n, inputs: Element::F16, seed: Seed(0), expected: OnceLock::new() };
        let [a, b, _] =
            values(Seed(0), Element::F16).map(|of| (0..(n * n) as u64).map(|i| of.at(i) as f32).collect::<Vec<_>>());
        let product = |round: fn(f32) -> f32| -> Vec<f64> {
            let element = |at: usize| (0..n).fold(0.0, |sum, k| round(sum + a[at / n * n + k] * b[k * n + at % n]));
            (0..n * n).map(|at| element(at).into()).collect()
        };
        gemm.check(&mut product(|sum| sum)).unwrap();
        assert!(gemm.check(&mut product(|sum| half::f16::from_f32(sum).to_f32())).is_err());
    }
}

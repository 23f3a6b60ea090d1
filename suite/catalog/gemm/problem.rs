//! The problem of `gemm`, and its check, which is Freivalds's: for a random vector r of ±1, C·r must be A·(B·r).
//!
//! Over whole rows, rounding would hide an element that is off by 1, so the check takes each block of 256 columns
//! apart. Several wrong elements in a block can cancel under one r, so there are four such probes. Together they cost
//! a 64th of the product's work.

use crate::catalog::common::*;

const BLOCK: usize = 256;
const PROBES: usize = 4;

type Probes = [Vec<f64>; PROBES];

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

/// A row's product with each probe, block by block.
fn checksums(row: &[f64], probes: &Probes) -> Vec<f64> {
    let blocks = row.chunks(BLOCK).enumerate();
    blocks.flat_map(|(block, row)| probes.iter().map(move |r| dot(row, &r[block * BLOCK..]))).collect()
}

pub struct Gemm {
    n: usize,
    /// The type of A and B.
    element: Element,
    a: Values,
    b: Values,
    /// The probes are the signs of these.
    signs: Values,
    /// The checksums of each row of C.
    expected: OnceLock<Vec<Vec<f64>>>,
}

impl Gemm {
    pub fn new(case: &Case) -> Result<Self> {
        let element = case.element();
        // Rounding grows with n, and beyond this side it nears the tolerance. Matrix units truncate their sums and do
        // not round them, so f16 gets there sooner.
        let longest = if element == Element::F16 { 8192 } else { 32_768 };
        let n = case.n_up_to(longest, "n is the side of a matrix, and a larger one cannot be checked")?;
        let [a, b, signs] = Values::streams(case.seed, element);
        Ok(Self { n: n as usize, element, a, b, signs, expected: OnceLock::new() })
    }

    fn row(&self, matrix: Values, row: usize) -> impl Iterator<Item = f64> + use<> {
        (row * self.n..(row + 1) * self.n).map(move |at| matrix.at(at as u64))
    }

    fn reference(&self, probes: &Probes) -> Vec<Vec<f64>> {
        let rows = || (0..self.n).into_par_iter();
        let b_r: Vec<_> = rows().map(|k| checksums(&self.row(self.b, k).collect::<Vec<_>>(), probes)).collect();
        let times_b_r = |i| {
            let mut sums = vec![0.0; self.n.div_ceil(BLOCK) * PROBES];
            for (a, b_r) in self.row(self.a, i).zip(&b_r) {
                sums.iter_mut().zip(b_r).for_each(|(sum, b_r)| *sum += a * b_r);
            }
            sums
        };
        rows().map(times_b_r).collect()
    }
}

impl Problem for Gemm {
    fn tensors(&self) -> Vec<Tensor> {
        let (&Self { a, b, .. }, shape) = (self, [self.n as u64; 2]);
        vec![Tensor::input("a", shape, a), Tensor::input("b", shape, b), Tensor::output("c", Element::F32, shape)]
    }

    /// The bytes are those of A and B, and of C in f32.
    fn work(&self) -> Vec<Work> {
        let n = self.n as f64;
        vec![Work::Flops(2.0 * n.powi(3)), Work::Bytes((2 * self.element.bytes() + 4) as f64 * n.powi(2))]
    }

    fn ceiling(&self, chip: &Ceilings) -> Option<f64> {
        if self.element == Element::F16 { chip.matrix_f16 } else { chip.f32 }
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let probes = std::array::from_fn(|probe| self.row(self.signs, probe).map(f64::signum).collect());
        let (n, expected) = (self.n, self.expected.get_or_init(|| self.reference(&probes)));
        // Rounding grows about as n does, and TF32's is far above this.
        let tolerance = (n as f64 / 8192.0).min(0.5);
        let rows = check::BATCH as usize / n;
        check::worst((0..n).step_by(rows).map(|top| {
            let found = outputs.read("c", (top * n) as u64..(n.min(top + rows) * n) as u64)?;
            let verdicts = found.par_chunks(n).enumerate().map(|(below, row)| {
                let sums = checksums(row, &probes).into_iter().zip(&expected[top + below]).enumerate();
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

#[cfg(test)]
mod tests {
    use super::*;

    const N: usize = 257;

    fn gemm(element: &str) -> Gemm {
        let params = [("n".into(), Value::Integer(N as u64)), ("type".into(), element.into())];
        Gemm::new(&Case { params: params.into(), seed: Seed(0) }).unwrap()
    }

    /// The textbook product in f32, with `input` applied to each input and `round` to each partial sum.
    fn product(gemm: &Gemm, input: fn(f32) -> f32, round: fn(f32) -> f32) -> Vec<f64> {
        let [a, b] = [gemm.a, gemm.b].map(|of| (0..N * N).map(|i| input(of.at(i as u64) as f32)).collect::<Vec<_>>());
        let element = |at: usize| (0..N).fold(0.0, |sum, k| round(sum + a[at / N * N + k] * b[k * N + at % N]));
        (0..N * N).map(|at| element(at).into()).collect()
    }

    #[test]
    fn f32_passes_and_tf32_or_a_transposed_result_does_not() {
        let (gemm, to_tf32) = (gemm("f32"), |value: f32| f32::from_bits(value.to_bits() & !0 << 13));
        let mut right = product(&gemm, |it| it, |it| it);
        gemm.check(&mut right).unwrap();
        assert!(gemm.check(&mut product(&gemm, to_tf32, |it| it)).is_err());
        let mut transposed: Vec<_> = (0..N * N).map(|at| right[at % N * N + at / N]).collect();
        assert!(gemm.check(&mut transposed).is_err());
    }

    #[test]
    fn f16_has_to_be_summed_in_f32() {
        let gemm = gemm("f16");
        gemm.check(&mut product(&gemm, |it| it, |it| it)).unwrap();
        assert!(gemm.check(&mut product(&gemm, |it| it, |sum| half::f16::from_f32(sum).to_f32())).is_err());
    }
}

//! The tensors of `gemm`, and its check.
//!
//! The check is Freivalds's: for a random vector r of ±1, C·r must be A·(B·r).
//!
//! Over whole rows, rounding would hide an element that is off by 1, so the check takes each block of 256 columns
//! apart. Several wrong elements in a block can cancel under one r, so there are four such probes. Together they cost
//! a 64th of the product's work.

use crate::catalog::common::*;

pub const TENSORS: [&str; 3] = ["a", "b", "c"];

const BLOCK: usize = 256;
const PROBES: usize = 4;

type Probes = [Vec<f64>; PROBES];

/// The type of C, and of the sums that make it, for inputs of this type.
pub fn sums_of(inputs: Element) -> Element {
    if inputs == Element::F16 { Element::F32 } else { inputs }
}

/// A row's product with each probe, block by block.
fn checksums(row: &[f64], probes: &Probes) -> Vec<f64> {
    let blocks = row.chunks(BLOCK).enumerate();
    blocks.flat_map(|(block, row)| probes.iter().map(move |r| check::dot(row, &r[block * BLOCK..]))).collect()
}

fn row_of(matrix: Values, n: usize, row: usize) -> impl Iterator<Item = f64> {
    (row * n..(row + 1) * n).map(move |at| matrix.at(at as u64))
}

/// The checksums of each row of C.
fn reference(n: usize, a: Values, b: Values, probes: &Probes) -> Vec<Vec<f64>> {
    let b_r: Vec<_> = (0..n).into_par_iter().map(|k| checksums(&row_of(b, n, k).collect::<Vec<_>>(), probes)).collect();
    let times_b_r = |i| {
        let mut sums = vec![0.0; n.div_ceil(BLOCK) * PROBES];
        for (a, b_r) in row_of(a, n, i).zip(&b_r) {
            sums.iter_mut().zip(b_r).for_each(|(sum, b_r)| *sum += a * b_r);
        }
        sums
    };
    (0..n).into_par_iter().map(times_b_r).collect()
}

fn check_product(
    outputs: &mut dyn Outputs,
    n: usize,
    sums: Element,
    probes: &Probes,
    expected: &[Vec<f64>],
) -> Verdict {
    // Rounding grows about as n does, and that of the next narrower type, TF32 or f32, is far above this.
    let tolerance = (1024.0 * sums.epsilon() * n as f64).min(0.5);
    let check_row = |row: u64, found: &[f64]| {
        let sums = checksums(found, probes).into_iter().zip(&expected[row as usize]).enumerate();
        worst(sums.map(|(sum, (found, &expected))| {
            let left = sum / PROBES * BLOCK;
            let name = || format!("a checksum of c[{row}][{left}..{}]", n.min(left + BLOCK));
            check::one(name, found, expected, tolerance)
        }))
    };
    check::rows(outputs, ("c", (n * n) as u64), n as u64, || &check_row)
}

pub fn problem(case: &Case) -> Result<Problem> {
    let element = case.element();
    // Rounding grows with n, and beyond this side it nears the tolerance. Matrix units truncate their sums and do not
    // round them, so f16 gets there sooner.
    let longest = if element == Element::F16 { 8192 } else { 32_768 };
    let n = case.n_up_to(longest, "n is the side of a matrix, and a larger one cannot be checked")?;
    let ([a, b, signs], sums) = (Values::streams(case.seed, element), sums_of(element));
    let tensors = [Tensor::input("a", [n, n], a), Tensor::input("b", [n, n], b), Tensor::output("c", sums, [n, n])];
    let work = [Work::Flops((2 * n.pow(3)) as f64), Work::Bytes(((2 * element.bytes() + sums.bytes()) * n * n) as f64)];

    let n = n as usize;
    let probes = move || std::array::from_fn(|probe| row_of(signs, n, probe).map(f64::signum).collect());
    let expected = LazyCell::new(move || reference(n, a, b, &probes()));
    let problem = Problem::new(tensors, work, move |outputs| check_product(outputs, n, sums, &probes(), &expected));
    let problem = Problem { draws_most_power: element == Element::F16, ..problem };
    Ok(problem.with_ceiling(move |chip| match element {
        Element::F16 => chip.matrix_f16,
        Element::F64 => chip.matrix_f64,
        _ => chip.f32,
    }))
}

#[cfg(test)]
mod tests {
    use Element::{F16, F32, F64};

    use super::*;
    use crate::record::Value;

    const N: usize = 257;

    fn check(element: Element, mut product: Vec<f64>) -> Verdict {
        let params = [("n".into(), Value::Integer(N as u64)), ("type".into(), element.name().into())];
        problem(&Case { params: params.into(), seed: Seed(0) }).unwrap().check.judge(&mut product)
    }

    fn to_f32(value: f64) -> f64 {
        (value as f32).into()
    }

    /// The textbook product in f64, with `input` applied to each input and `round` to each partial sum.
    fn product(element: Element, input: fn(f64) -> f64, round: fn(f64) -> f64) -> Vec<f64> {
        let matrix = |of: Values| (0..N * N).map(|i| input(of.at(i as u64))).collect::<Vec<_>>();
        let [a, b] = Values::streams(Seed(0), element).map(matrix);
        let element = |at: usize| (0..N).fold(0.0, |sum, k| round(sum + a[at / N * N + k] * b[k * N + at % N]));
        (0..N * N).map(element).collect()
    }

    #[test]
    fn f32_passes_and_tf32_or_a_transposed_result_does_not() {
        let to_tf32 = |value: f64| f64::from_bits(value.to_bits() & !0 << (52 - 10));
        let right = product(F32, |it| it, to_f32);
        check(F32, right.clone()).unwrap();
        assert!(check(F32, product(F32, to_tf32, to_f32)).is_err());
        assert!(check(F32, (0..N * N).map(|at| right[at % N * N + at / N]).collect()).is_err());
    }

    #[test]
    fn f16_has_to_be_summed_in_f32() {
        check(F16, product(F16, |it| it, to_f32)).unwrap();
        assert!(check(F16, product(F16, |it| it, |sum| half::f16::from_f64(sum).to_f64())).is_err());
    }

    #[test]
    fn f64_has_to_be_read_and_summed_in_f64() {
        check(F64, product(F64, |it| it, |it| it)).unwrap();
        assert!(check(F64, product(F64, to_f32, |it| it)).is_err());
        assert!(check(F64, product(F64, |it| it, to_f32)).is_err());
    }
}

//! The tensors, the work and the reference of `rmsnorm`.

use super::shape::{EPSILON, Shape};
use crate::catalog::{
    common::*,
    ml::{
        cases,
        normal::Normal,
        reference::{self, Allowance, Reference, dot},
    },
};

/// The rows take these standard deviations in turn, so that another row's mean will not do. The squares of the second
/// are near [`EPSILON`], and those of the third overflow f16.
const DEVIATIONS: [f64; 5] = [3.0, 0.002, 150.0, 1.0, 0.3];

#[derive(Clone)]
struct Norm {
    shape: Shape,
    x: [Normal; DEVIATIONS.len()],
    gain: Normal,
}

impl Norm {
    fn new(shape: Shape, seed: Seed) -> Self {
        let normal = |stream, deviation| Normal::new(seed, stream, shape.element, deviation);
        Self { shape, x: DEVIATIONS.map(|deviation| normal(1, deviation)), gain: normal(2, 1.0) }
    }

    fn x(&self, row: u64) -> &Normal {
        &self.x[row as usize % DEVIATIONS.len()]
    }

    fn write_x(&self, mut first: u64, mut bytes: &mut [u8]) {
        let Shape { length, element, .. } = self.shape;
        while !bytes.is_empty() {
            let count = length - first % length;
            let (row, rest) = bytes.split_at_mut(bytes.len().min(element.bytes_for(count) as usize));
            self.x(first / length).write(first, row);
            (first, bytes) = (first + count, rest);
        }
    }
}

impl Reference for Norm {
    fn products(&self) -> u64 {
        self.shape.length
    }

    fn on_the_host(&self, rows: &[u64]) -> Vec<f32> {
        let length = self.shape.length as usize;
        let (mut gain, mut results) = (vec![0.0; length], vec![0.0; rows.len() * length]);
        self.gain.read(0, &mut gain);
        let buffer = || vec![0.0; length];
        results.par_chunks_mut(length).zip(rows).for_each_init(buffer, |x, (results, &row)| {
            self.x(row).read(row * self.shape.length, x);
            let scale = (dot(x, x) / length as f64 + EPSILON).sqrt().recip();
            results.iter_mut().zip(&*x).zip(&gain).for_each(|((result, x), gain)| *result = (x * scale * gain) as f32);
        });
        results
    }

    /// A kernel may round to the output's type once more, before the gain. The rest is for its sum and its root, and
    /// for a number that is subnormal at that point.
    fn allowance(&self, _: &[f32]) -> Allowance {
        let relative = self.shape.element.epsilon() / 2.0 + 256.0 * Element::F32.epsilon();
        Allowance { absolute: 2.0 * Element::F32.epsilon(), relative }
    }
}

pub fn problem(case: &Case) -> Result<Problem> {
    let shape @ Shape { n, length, element } = Shape::of(case);
    cases::admit("x", &[n, length])?;
    let norm = Norm::new(shape, case.seed);
    let rows = norm.clone();
    let x = Contents::in_parts(element, move |first, bytes| rows.write_x(first, bytes));
    let inputs = vec![Tensor::input("x", [n, length], x), Tensor::input("gain", [length], &norm.gain)];
    let work = |bytes| [bytes, Work::Flops(4.0 * (n * length) as f64)];
    Ok(reference::problem(inputs, Tensor::output("out", element, [n, length]), work, case.seed, norm))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::ml::normal::rounded;

    const LENGTH: usize = 4096;

    /// The verdict on a kernel that rounds before the gain, and whose `mean` of a row's squares includes the epsilon.
    fn verdict(element: Element, mean: impl Fn(&[f64]) -> f64) -> Verdict {
        let params = cases::in_types(["n", "length"], &[[5, LENGTH as u64]], &[element.name()]).remove(0);
        let case = Case { params, seed: Seed(0) };
        let (norm, mut x, mut gain) = (Norm::new(Shape::of(&case), case.seed), [0.0; LENGTH], [0.0; LENGTH]);
        norm.gain.read(0, &mut gain);
        let round = |value: f64| rounded(element, value * 1024.0) / 1024.0;
        let mut out = Vec::new();
        for row in 0..5 {
            norm.x(row).read(row * LENGTH as u64, &mut x);
            let root = mean(&x.map(|x| x * x / LENGTH as f64)).sqrt();
            out.extend(x.iter().zip(gain).map(|(x, gain)| round(round(x / root) * gain)));
        }
        problem(&case).unwrap().check.judge(&mut out)
    }

    #[test]
    fn a_dropped_tile_a_missing_epsilon_and_sums_in_16_bits_are_caught() {
        for element in [Element::F16, Element::Bf16] {
            verdict(element, |terms| terms.iter().sum::<f64>() + 1e-6).unwrap();
            assert!(verdict(element, |terms| terms[64..].iter().sum::<f64>() + 1e-6).is_err());
            assert!(verdict(element, |terms| terms.iter().sum()).is_err());
            let add = |sum: f64, eight: &[f64]| rounded(element, sum + eight.iter().sum::<f64>() * 1e6);
            assert!(verdict(element, |terms| terms.chunks(8).fold(0.0, add) / 1e6 + 1e-6).is_err());
        }
    }
}

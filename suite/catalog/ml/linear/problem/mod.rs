//! The tensors, the work and the reference of `linear`.

use std::ops::Range;

use crossflop_backends::Shader;

use super::shape::{Format, GROUP, Shape};
use crate::{
    benchmark::Computation,
    catalog::{
        common::*,
        ml::{
            normal::Normal,
            reference::{self, Allowance, Reference, dot},
        },
    },
};

/// The standard deviation of fp8's numbers, which then fill its range.
const FP8_DEVIATION: f64 = 64.0;
/// The standard deviation of int4's weights before their scale. Few are cut off at -8 or 7.
const INT4_DEVIATION: f64 = 2.5;
/// A scale of x or of a group is from this to twice this, and that of fp8's w is a quarter as large.
const LEAST_SCALE: f64 = 1.0 / 256.0;

struct Product {
    shape: Shape,
    x: Normal,
    w: Normal,
    x_scale: Values,
    w_scale: Values,
    scales: Values,
}

impl Product {
    fn new(shape: Shape, seed: Seed) -> Self {
        let normal = |stream, element| match element {
            Element::Fp8 => Normal::new(seed, stream, element, FP8_DEVIATION),
            Element::U8 => Normal::new(seed, stream, element, INT4_DEVIATION),
            _ => Normal::new(seed, stream, element, 1.0),
        };
        let scales = |stream, element, least| Values::new(seed, stream, element).positive_from(0).scaled(least);
        let [x, w, _] = shape.format.elements();
        Self {
            shape,
            x: normal(1, x),
            w: normal(2, w),
            x_scale: scales(3, Element::F32, LEAST_SCALE),
            w_scale: scales(4, Element::F32, LEAST_SCALE / 4.0),
            scales: scales(5, Element::F16, LEAST_SCALE),
        }
    }

    fn inputs(&self) -> Vec<Tensor> {
        let Shape { m, n, k, format } = self.shape;
        let (w_row, scales) = match format {
            Format::F16 | Format::Bf16 => (k, vec![]),
            Format::Fp8 => {
                (k, vec![Tensor::input("x_scale", [1], self.x_scale), Tensor::input("w_scale", [1], self.w_scale)])
            }
            Format::Int4 => (k / 2, vec![Tensor::input("scales", [n, k / GROUP], self.scales)]),
        };
        [vec![Tensor::input("x", [m, k], &self.x), Tensor::input("w", [n, w_row], &self.w)], scales].concat()
    }

    /// What every sum is multiplied by.
    fn factor(&self) -> f64 {
        if self.shape.format == Format::Fp8 { self.x_scale.at(0) * self.w_scale.at(0) } else { 1.0 }
    }

    /// One row of w, with int4's scales applied.
    fn weights(&self, row: u64, into: &mut [f64]) {
        let (k, half) = (self.shape.k, into.len() / 2);
        if self.shape.format != Format::Int4 {
            return self.w.read(row * k, into);
        }
        // The bytes wait in the second half, where each is read before a weight overwrites it.
        self.w.read(row * k / 2, &mut into[half..]);
        for group in 0..k / GROUP {
            let scale = self.scales.at(row * k / GROUP + group);
            for at in (group * GROUP / 2) as usize..((group + 1) * GROUP / 2) as usize {
                let byte = into[half + at] as u8;
                (into[2 * at], into[2 * at + 1]) =
                    ((f64::from(byte % 16) - 8.0) * scale, (f64::from(byte / 16) - 8.0) * scale);
            }
        }
    }

    /// Some rows of y, for which each row of w is made once.
    fn rows(&self, rows: &[u64], into: &mut [f32]) {
        let (n, k, factor) = (self.shape.n as usize, self.shape.k as usize, self.factor());
        let (mut xs, mut columns) = (vec![0.0; rows.len() * k], vec![0.0; into.len()]);
        rows.iter().zip(xs.chunks_mut(k)).for_each(|(row, x)| self.x.read(row * self.shape.k, x));
        let buffer = || vec![0.0; k];
        columns.par_chunks_mut(rows.len()).enumerate().for_each_init(buffer, |w, (column, sums)| {
            self.weights(column as u64, w);
            sums.iter_mut().zip(xs.chunks(k)).for_each(|(sum, x)| *sum = (dot(x, w) * factor) as f32);
        });
        for (row, into) in into.chunks_mut(n).enumerate() {
            into.iter_mut().zip(columns[row..].iter().step_by(rows.len())).for_each(|(into, &sum)| *into = sum);
        }
    }
}

impl Reference for Product {
    fn products(&self) -> u64 {
        self.shape.n * self.shape.k
    }

    fn on_the_host(&self, rows: &[u64]) -> Vec<f32> {
        /// The numbers of x that one pass over w serves, which then stay in a core's cache.
        const AT_ONCE: u64 = 1 << 16;
        let (n, at_once) = (self.shape.n as usize, (AT_ONCE / self.shape.k).clamp(4, 64) as usize);
        let mut results = vec![0.0; rows.len() * n];
        rows.par_chunks(at_once)
            .zip(results.par_chunks_mut(at_once * n))
            .for_each(|(rows, into)| self.rows(rows, into));
        results
    }

    fn on_the_device(&self, rows: Range<u64>) -> Option<Computation> {
        let (Shape { m, n, k, format }, len) = (self.shape, rows.end - rows.start);
        let sizes = [rows.start, len, n, k, format as u64, (self.factor() as f32).to_bits().into()];
        let shader = Shader::new("reference.wgsl", include_str!("reference.wgsl"));
        let dispatch =
            reference::dispatch(shader, &sizes, len.div_ceil(64) * n.div_ceil(64), 18 * k.div_ceil(16) + 24)?;
        let inputs = vec![("x", "x"), ("w", "w"), ("scales", if format == Format::Int4 { "scales" } else { "w" })];
        (m.max(n) * k <= wgsl::MOST_ELEMENTS).then_some(Computation { dispatch, inputs, len: len * n })
    }

    /// Each part is a share of the deviation of a sum, whose terms may be far above their own deviation if they are few.
    fn allowance(&self, _: &[f32]) -> Allowance {
        let k = self.shape.k as f64;
        // Matrix units truncate each sum that they add to, so that error grows as k does, and not as its root.
        let truncated_sums = Element::F32.epsilon() * (32.0 + k / 2.0);
        let (term, lost) = match self.shape.format {
            Format::F16 | Format::Bf16 => (1.0, 0.0),
            // Hopper keeps 13 bits of fraction within a run of 128 products, and a kernel adds the runs in f32.
            // One run's error has a long tail, which many runs average out.
            Format::Fp8 => (FP8_DEVIATION.powi(2) * self.factor(), (16.0 + 400.0 / (k + 32.0).sqrt()) / 8192.0),
            // A kernel may round each scaled weight to f16.
            Format::Int4 => (INT4_DEVIATION * 2.0 * LEAST_SCALE, 2.0 * Element::F16.epsilon()),
        };
        Allowance { absolute: term * (k + 32.0).sqrt() * (truncated_sums + lost), relative: 0.0 }
    }
}

pub fn problem(case: &Case) -> Result<Problem> {
    let shape @ Shape { m, n, k, format } = Shape::of(case).admitted()?;
    let (product, [.., y]) = (Product::new(shape, case.seed), format.elements());
    let work = |bytes| [Work::Flops(2.0 * (m * n) as f64 * k as f64), bytes];
    let problem = reference::problem(product.inputs(), Tensor::output("y", y, [m, n]), work, case.seed, product);
    Ok(problem.with_roofline(if format == Format::Fp8 { |chip| chip.matrix_fp8 } else { |chip| chip.matrix_f16 }))
}

#[cfg(test)]
mod tests;

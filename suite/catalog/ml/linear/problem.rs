//! The tensors, the work and the check of `linear`.

use super::shape::{Format, GROUP, Shape};
use crate::catalog::{
    common::*,
    ml::{cases, normal::Normal},
};

/// The standard deviation of fp8's numbers, which then fill its range.
const FP8_DEVIATION: f64 = 64.0;
/// The standard deviation of int4's weights before their scale. Few are cut off at -8 or 7.
const INT4_DEVIATION: f64 = 2.5;
/// A scale is from this to twice this.
const LEAST_SCALE: f64 = 1.0 / 256.0;

pub fn problem(case: &Case) -> Result<Problem> {
    let Shape { m, n, k, format } = Shape::of(case).admitted()?;
    let [x, w, y] = format.elements();
    let deviation = |element| match element {
        Element::Fp8 => FP8_DEVIATION,
        Element::U8 => INT4_DEVIATION,
        _ => 1.0,
    };
    let [x, w] = [(1, x), (2, w)].map(|(stream, it)| Normal::new(case.seed, stream, it, deviation(it)));
    let scales = |stream, element| Values::new(case.seed, stream, element).positive_from(0).scaled(LEAST_SCALE);
    let row = if format == Format::Int4 { k / 2 } else { k };
    let mut tensors = vec![Tensor::input("x", [m, k], &x), Tensor::input("w", [n, row], &w)];
    match format {
        Format::Fp8 => tensors.extend(
            [("x_scale", 3), ("w_scale", 4)]
                .map(|(name, stream)| Tensor::input(name, [1], scales(stream, Element::F32))),
        ),
        Format::Int4 => tensors.push(Tensor::input("scales", [n, k / GROUP], scales(3, Element::F16))),
        Format::F16 | Format::Bf16 => {}
    }
    tensors.push(Tensor::output("y", y, [m, n]));
    let work = [Work::Flops(2.0 * (m * n) as f64 * k as f64), cases::traffic(&tensors)];
    let problem = Problem::new(tensors, work, |_| Err(Error::Unsupported("it has no check".into()).into()));
    Ok(problem.with_roofline(if format == Format::Fp8 { |chip| chip.matrix_fp8 } else { |chip| chip.matrix_f16 }))
}

//! The tensors, the work and the check of `rmsnorm`.

use super::shape::Shape;
use crate::catalog::{
    common::*,
    ml::{cases, normal::Normal},
};

pub fn problem(case: &Case) -> Result<Problem> {
    let Shape { n, length, element } = Shape::of(case);
    cases::admit("x", &[n, length])?;
    let [x, gain] = [1, 2].map(|stream| Normal::new(case.seed, stream, element, 1.0));
    let out = Tensor::output("out", element, [n, length]);
    let tensors = [Tensor::input("x", [n, length], &x), Tensor::input("gain", [length], &gain), out];
    let work = [cases::traffic(&tensors), Work::Flops(4.0 * (n * length) as f64)];
    Ok(Problem::new(tensors, work, |_| Err(Error::Unsupported("it has no check".into()).into())))
}

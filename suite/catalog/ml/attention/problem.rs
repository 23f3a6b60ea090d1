//! The tensors, the work and the check of `attention`.

use super::shape::Shape;
use crate::catalog::{
    common::*,
    ml::{cases, normal::Normal},
};

pub fn problem(case: &Case) -> Result<Problem> {
    case.n_up_to(1 << 18, "n is the length of a sequence, and the work grows as its square")?;
    let Shape { batch, heads, n, width, causal, element } = Shape::of(case);
    cases::admit("q", &[batch.saturating_mul(heads).saturating_mul(n), width])?;
    let sides = [batch, heads, n, width];
    let input = |(name, stream)| Tensor::input(name, sides, &Normal::new(case.seed, stream, element, 1.0));
    let mut tensors = Vec::from([("q", 1), ("k", 2), ("v", 3)].map(input));
    tensors.push(Tensor::output("out", element, sides));
    let flops = (batch * heads * n * n * width) as f64 * if causal { 2.0 } else { 4.0 };
    let work = [Work::Flops(flops), cases::traffic(&tensors)];
    let problem = Problem::new(tensors, work, |_| Err(Error::Unsupported("it has no check".into()).into()));
    Ok(problem.with_roofline(|chip| chip.matrix_f16))
}

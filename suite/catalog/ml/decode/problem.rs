//! The tensors, the work and the check of `decode`.

use super::shape::Shape;
use crate::catalog::{
    common::*,
    ml::{cases, normal::Normal},
};

pub fn problem(case: &Case) -> Result<Problem> {
    let Shape { batch, heads, kv_heads, n, width, element } = Shape::of(case);
    if !heads.is_multiple_of(kv_heads) {
        return Err(Error::Unsupported(format!("{heads} heads cannot share {kv_heads} kv_heads evenly")));
    }
    let (queries, cache) = (&[batch, heads, width][..], &[batch, kv_heads, n, width][..]);
    cases::admit("q", &[batch.saturating_mul(heads), width])?;
    cases::admit("k", cache)?;
    let input = |(name, sides, stream)| Tensor::input(name, sides, &Normal::new(case.seed, stream, element, 1.0));
    let mut tensors = Vec::from([("q", queries, 1), ("k", cache, 2), ("v", cache, 3)].map(input));
    tensors.push(Tensor::output("out", element, queries));
    let work = [cases::traffic(&tensors), Work::Flops(4.0 * (batch * heads * width) as f64 * n as f64)];
    Ok(Problem::new(tensors, work, |_| Err(Error::Unsupported("it has no check".into()).into())))
}

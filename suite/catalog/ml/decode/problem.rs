//! The tensors and the work of `decode`.

use super::shape::Shape;
use crate::catalog::{
    common::*,
    ml::{cases, weighted_values::Heads},
};

pub fn problem(case: &Case) -> Result<Problem> {
    let shape @ Shape { batch, heads, kv_heads, n, width, element } = Shape::of(case);
    if !heads.is_multiple_of(kv_heads) {
        return Err(Error::Unsupported(format!(
            "heads has to be a multiple of kv_heads, and {heads} is none of {kv_heads}"
        )));
    }
    let cache = [batch, kv_heads, n, width];
    cases::admit("q", &[batch.saturating_mul(heads), width])?;
    cases::admit("k", &cache)?;
    let flops = Work::Flops(4.0 * (batch * heads * width) as f64 * n as f64);
    let all = Heads { count: batch * kv_heads, queries: shape.group(), keys: n, width, causal: false, element };
    Ok(all.problem(case.seed, [&[batch, heads, width], &cache], |bytes| [bytes, flops]))
}

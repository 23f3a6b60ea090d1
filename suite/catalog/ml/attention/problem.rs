//! The tensors and the work of `attention`.

use super::shape::Shape;
use crate::catalog::{
    common::*,
    ml::{cases, weighted_values::Heads},
};

pub fn problem(case: &Case) -> Result<Problem> {
    case.n_up_to(1 << 18, "n is the length of a sequence, and the work grows as its square")?;
    let Shape { batch, heads, n, width, causal, element } = Shape::of(case);
    cases::admit("q", &[batch.saturating_mul(heads).saturating_mul(n), width])?;
    let flops = Work::Flops((batch * heads * n * n * width) as f64 * if causal { 2.0 } else { 4.0 });
    let all = Heads { count: batch * heads, queries: n, keys: n, width, causal, element };
    let problem = all.problem(case.seed, [&[batch, heads, n, width]; 2], |bytes| [flops, bytes]);
    Ok(problem.with_roofline(|chip| chip.matrix_f16))
}

//! The library's `decode` on NVIDIA's GPUs, which is its attention with one query.

use crossflop_backends::Attention;

use super::shape::Shape;
use crate::catalog::common::*;

pub(super) fn variant() -> Variant {
    Variant::library("cudnn", &[Api::Cuda], |case, plan| {
        let Shape { batch, heads, kv_heads, n: keys, width, element } = Shape::of(case);
        let ([q, k, v, out], queries, is_causal) = (plan.spans(["q", "k", "v", "out"])?, 1, false);
        let attention = Attention { element, batch, heads, kv_heads, queries, keys, width, is_causal, q, k, v, out };
        Ok(Step::Library(Routine::Attention(attention)))
    })
}

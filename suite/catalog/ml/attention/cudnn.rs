//! The library's `attention` on NVIDIA's GPUs.

use crossflop_backends::Attention;

use super::shape::Shape;
use crate::catalog::common::*;

pub(super) fn variant() -> Variant {
    Variant::library("cudnn", &[Api::Cuda], |case, plan| {
        let Shape { batch, heads, n, width, causal: is_causal, element } = Shape::of(case);
        let ([q, k, v, out], [kv_heads, queries, keys]) = (plan.spans(["q", "k", "v", "out"])?, [heads, n, n]);
        let attention = Attention { element, batch, heads, kv_heads, queries, keys, width, is_causal, q, k, v, out };
        Ok(Step::Library(Routine::Attention(attention)))
    })
}

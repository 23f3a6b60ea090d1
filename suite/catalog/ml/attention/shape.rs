//! The sizes and the type of a case of `attention`.

use crate::catalog::common::*;

/// `q`, `k`, `v` and `out` are all `[batch, heads, n, width]`. Each side is below 2^31, and so is batch · heads · n.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub batch: u64,
    pub heads: u64,
    pub n: u64,
    /// 64 or 128.
    pub width: u64,
    /// Whether query i sees only the keys up to and including i.
    pub causal: bool,
    /// f16 or bf16.
    pub element: Element,
}

impl Shape {
    pub fn of(case: &Case) -> Self {
        let [batch, heads, n, width] = ["batch", "heads", "n", "width"].map(|axis| case.count(axis));
        Self { batch, heads, n, width, causal: case.flag("causal"), element: case.element() }
    }
}

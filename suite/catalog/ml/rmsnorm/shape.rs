//! The sizes and the type of a case of `rmsnorm`.

use crate::catalog::common::*;

/// This is added to the mean of the squares.
pub const EPSILON: f64 = 1e-6;

/// `x` and `out` are `[n, length]`, and `gain` is `[length]`. Each side is below 2^31.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub n: u64,
    pub length: u64,
    /// f16 or bf16, for all three tensors.
    pub element: Element,
}

impl Shape {
    pub fn of(case: &Case) -> Self {
        Self { n: case.n(), length: case.count("length"), element: case.element() }
    }
}

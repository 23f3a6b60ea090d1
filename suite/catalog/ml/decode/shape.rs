//! The sizes and the type of a case of `decode`.

use crate::catalog::common::*;

/// `q` and `out` are `[batch, heads, width]`, and `k` and `v` are `[batch, kv_heads, n, width]`. Each side is below 2^31,
/// and so is batch · heads.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub batch: u64,
    /// A multiple of `kv_heads`.
    pub heads: u64,
    pub kv_heads: u64,
    pub n: u64,
    /// Any number up to [`WIDEST`].
    pub width: u64,
    /// f16 or bf16.
    pub element: Element,
}

pub const WIDEST: u64 = 1024;

impl Shape {
    pub fn of(case: &Case) -> Self {
        let [batch, heads, kv_heads, n, width] =
            ["batch", "heads", "kv_heads", "n", "width"].map(|axis| case.count(axis));
        Self { batch, heads, kv_heads, n, width, element: case.element() }
    }

    /// How many consecutive heads read one head of the cache.
    pub fn group(self) -> u64 {
        self.heads / self.kv_heads
    }
}

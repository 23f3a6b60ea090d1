//! The library's `linear` on NVIDIA's GPUs. cuBLASLt has no product of int4 weights.

use crossflop_backends::Linear;

use super::shape::{Format, Shape};
use crate::catalog::common::*;

pub(super) fn variant() -> Variant {
    let variant = Variant::library("cublaslt", &[Api::Cuda], |case, plan| {
        let Shape { m, n, k, format } = Shape::of(case);
        let ([x, w, y], [element, ..]) = (plan.spans(["x", "w", "y"])?, format.elements());
        let scales = (format == Format::Fp8).then(|| plan.spans(["x_scale", "w_scale"])).transpose()?;
        Ok(Step::Library(Routine::Linear(Linear { element, m, n, k, x, w, scales, y })))
    });
    variant.taking(|params| Format::of(params) != Format::Int4)
}

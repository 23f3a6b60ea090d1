//! The library's `rmsnorm` on NVIDIA's GPUs.

use crossflop_backends::RmsNorm;

use super::shape::{EPSILON, Shape};
use crate::catalog::common::*;

pub(super) fn variant() -> Variant {
    Variant::library("cudnn", &[Api::Cuda], |case, plan| {
        let Shape { n: rows, length, element } = Shape::of(case);
        let [x, gain, out] = plan.spans(["x", "gain", "out"])?;
        Ok(Step::Library(Routine::RmsNorm(RmsNorm { element, rows, length, epsilon: EPSILON as f32, x, gain, out })))
    })
}

//! The speeds that the project's own kernels are meant to reach, as shares of a reference.

use crate::record::{Goal, Goals, Reference};

const COPY: Reference = Reference::LibraryOf { benchmark: "copy", ty: "f32" };

/// Another suite's figure for an H100, from docs/results.md.
const fn published(suite: &'static str, speed: f64) -> Reference {
    Reference::Published { suite, model: "NVIDIA H100 80GB HBM3", speed }
}

const fn goal(benchmark: &'static str, ty: &'static str, reference: Reference, [tuned, portable]: [f64; 2]) -> Goal {
    Goal { benchmark, ty, reference, tuned, portable: Some(portable) }
}

pub const GOALS: Goals = Goals {
    gpu: &[
        goal("copy", "f32", Reference::Library, [1.00, 0.99]),
        goal("triad", "f32", published("BabelStream", 3015e9), [1.02, 1.01]),
        goal("dot", "f32", Reference::Library, [1.01, 0.98]),
        goal("reduce", "f32", Reference::Library, [1.01, 0.98]),
        goal("scan", "u32", Reference::Library, [1.05, 0.95]),
        goal("histogram", "u8", Reference::Library, [1.15, 0.90]),
        goal("sort", "u32", Reference::Library, [0.95, 0.60]),
        goal("transpose", "f32", Reference::Library, [1.00, 0.95]),
        goal("gemm", "f32", Reference::Library, [0.95, 0.80]),
        goal("gemm", "f16", Reference::Library, [0.95, 0.40]),
        goal("fma", "f32", published("clpeak", 66.1e12), [1.00, 0.97]),
        goal("fma", "f64", published("clpeak", 33.3e12), [1.00, 0.97]),
        goal("fma", "f16", Reference::Ceiling, [0.92, 0.85]),
        goal("mma", "f16", published("clpeak", 589e12), [1.25, 0.85]),
        goal("gemv", "f32", COPY, [0.90, 0.80]),
        goal("softmax", "f32", COPY, [0.90, 0.80]),
        goal("stencil", "f32", COPY, [0.90, 0.80]),
        goal("fft", "f32", COPY, [0.90, 0.80]),
    ],
    cpu: &[
        Goal { benchmark: "copy", ty: "f32", reference: Reference::Library, tuned: 0.95, portable: None },
        Goal { benchmark: "gemm", ty: "f32", reference: Reference::Library, tuned: 0.90, portable: None },
    ],
    translated: 0.95,
};

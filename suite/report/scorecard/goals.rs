//! The speeds that the project's own kernels are meant to reach, as shares of a reference.

/// The model that the published figures were taken on.
pub(super) const H100: &str = "NVIDIA H100 80GB HBM3";

#[derive(Clone, Copy)]
pub(super) enum Reference {
    /// The fastest library row of the same case.
    Library,
    /// The fastest library row of `copy`.
    Copy,
    Ceiling,
    /// Another suite's figure for the [`H100`], from docs/results.md.
    Published(&'static str, f64),
}

#[derive(Clone, Copy)]
pub(super) struct Goal {
    pub benchmark: &'static str,
    pub ty: &'static str,
    pub reference: Reference,
    pub tuned: f64,
    pub portable: Option<f64>,
}

const fn goal(benchmark: &'static str, ty: &'static str, reference: Reference, [tuned, portable]: [f64; 2]) -> Goal {
    Goal { benchmark, ty, reference, tuned, portable: Some(portable) }
}

pub(super) const GPU: &[Goal] = &[
    goal("copy", "f32", Reference::Library, [1.00, 0.99]),
    goal("triad", "f32", Reference::Published("BabelStream", 3015e9), [1.02, 1.01]),
    goal("dot", "f32", Reference::Library, [1.01, 0.98]),
    goal("reduce", "f32", Reference::Library, [1.01, 0.98]),
    goal("scan", "u32", Reference::Library, [1.05, 0.95]),
    goal("histogram", "u8", Reference::Library, [1.15, 0.90]),
    goal("sort", "u32", Reference::Library, [0.95, 0.60]),
    goal("transpose", "f32", Reference::Library, [1.00, 0.95]),
    goal("gemm", "f32", Reference::Library, [0.95, 0.80]),
    goal("gemm", "f16", Reference::Library, [0.95, 0.40]),
    goal("fma", "f32", Reference::Published("clpeak", 66.1e12), [1.00, 0.97]),
    goal("fma", "f64", Reference::Published("clpeak", 33.3e12), [1.00, 0.97]),
    goal("fma", "f16", Reference::Ceiling, [0.92, 0.85]),
    goal("mma", "f16", Reference::Published("clpeak", 589e12), [1.25, 0.85]),
    goal("gemv", "f32", Reference::Copy, [0.90, 0.80]),
    goal("softmax", "f32", Reference::Copy, [0.90, 0.80]),
    goal("stencil", "f32", Reference::Copy, [0.90, 0.80]),
    goal("fft", "f32", Reference::Copy, [0.90, 0.80]),
];

pub(super) const CPU: &[Goal] = &[
    Goal { benchmark: "copy", ty: "f32", reference: Reference::Library, tuned: 0.95, portable: None },
    Goal { benchmark: "gemm", ty: "f32", reference: Reference::Library, tuned: 0.90, portable: None },
];

/// Of the same WGSL's speed under Vulkan, for each API that it is translated for.
pub(super) const TRANSLATED: f64 = 0.95;

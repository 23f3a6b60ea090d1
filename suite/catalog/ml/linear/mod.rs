//! `linear`: y = x · wᵀ, for the activations x of m tokens and a layer's weights w.

mod cublaslt;
mod hip;
mod int4;
mod int4_wgmma;
mod portable;
mod problem;
mod ptx;
mod shape;
mod wgmma;

use shape::Format;
use strum::VariantNames;

use super::cases::{self, Size};
use crate::{catalog::common::*, record::Params};

fn variants() -> Vec<Variant> {
    vec![
        portable::variant(),
        portable::cooperative_variant(),
        ptx::variant(),
        wgmma::variant(),
        hip::variant(MatrixUnits::Mfma),
        hip::variant(MatrixUnits::Wmma),
        cublaslt::variant(),
    ]
}

/// Squares, and then the layers of a model of 8 billion parameters, from a long prompt down to one token.
const FULL: &[[u64; 3]] = &[
    [4096, 4096, 4096],
    [8192, 8192, 8192],
    [1024, 1024, 1024],
    [8192, 28672, 4096],
    [8192, 4096, 14336],
    [2048, 6144, 4096],
    [512, 4096, 4096],
    [128, 28672, 4096],
    [16, 28672, 4096],
    [1, 28672, 4096],
];

/// Up to this m, the time goes on reading the weights, which is what int4 is for.
const FEW_TOKENS: u64 = 128;

fn default_cases(scale: Option<Scale>) -> Vec<Params> {
    let shapes = match Size::of(scale) {
        Size::Full => FULL,
        Size::Reduced => &[[2048, 4096, 4096], [16, 14336, 4096], [1, 14336, 4096]],
        Size::Small => &[[512, 1024, 1024], [16, 4096, 4096], [1, 4096, 4096]],
        Size::Tiny => &[[256, 256, 512], [1, 1024, 1024]],
    };
    let types = |m| &["bf16", "f16", "fp8", "int4"][..if m <= FEW_TOKENS { 4 } else { 3 }];
    shapes.iter().flat_map(|&shape| cases::in_types(["m", "n", "k"], &[shape], types(shape[0]))).collect()
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "`m` rows of `k` times the weights of n outputs",
        counted: "2mnk FLOP",
        axes: vec![cases::side("m"), cases::side("n"), cases::side("k"), Axis::type_names(Format::VARIANTS)],
        variants: variants(),
        ..cases::layer("linear", problem::problem, default_cases)
    }
}

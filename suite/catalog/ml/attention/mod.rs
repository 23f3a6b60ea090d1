//! `attention`: softmax(q · kᵀ / √width) · v for each head, as when a model reads a prompt.

mod cudnn;
mod hip;
mod portable;
mod problem;
mod ptx;
mod shape;
mod wgmma;

use super::cases::{self, Size};
use crate::{
    catalog::common::*,
    record::{Params, Value},
};

fn variants() -> Vec<Variant> {
    vec![
        portable::variant(),
        portable::cooperative_variant(),
        ptx::variant(),
        wgmma::variant(),
        hip::variant(MatrixUnits::Mfma),
        hip::variant(MatrixUnits::Wmma),
        cudnn::variant(),
    ]
}

fn default_cases(scale: Option<Scale>) -> Vec<Params> {
    let shapes: &[_] = match Size::of(scale) {
        Size::Full => &[[4, 16, 4096, 128], [1, 16, 16384, 128], [16, 16, 1024, 128], [4, 32, 4096, 64]],
        Size::Reduced => &[[1, 16, 2048, 128], [1, 32, 2048, 64]],
        Size::Small => &[[1, 4, 512, 128], [1, 8, 512, 64]],
        Size::Tiny => &[[1, 2, 256, 64]],
    };
    let masked = |case: Params| {
        [false, true].map(|causal| case.clone().into_iter().chain([("causal".into(), Value::Flag(causal))]).collect())
    };
    cases::in_types(["batch", "heads", "n", "width"], shapes, &cases::HALVES).into_iter().flat_map(masked).collect()
}

pub(super) fn benchmark() -> Benchmark {
    let mut axes = Vec::from(["batch", "heads", "n"].map(cases::side));
    axes.push(Axis::powers_of_two("width", [64, 128], &[64, 128]));
    axes.extend([Axis::flag("causal"), Axis::types(&[Element::F16, Element::Bf16])]);
    Benchmark {
        summary: "attention among n tokens, in `batch` times `heads` heads of `width`",
        counted: "4n^2 width FLOP a head",
        axes,
        variants: variants(),
        ..cases::layer("attention", problem::problem, default_cases)
    }
}

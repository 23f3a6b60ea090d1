//! `decode`: the attention of one new token over a cache of n keys and values, which several heads may share.

mod cudnn;
mod portable;
mod problem;
mod ptx;
mod shape;

use super::cases::{self, Size};
use crate::{catalog::common::*, record::Params};

fn variants() -> Vec<Variant> {
    vec![portable::variant(), ptx::variant(), cudnn::variant()]
}

fn default_cases(scale: Option<Scale>) -> Vec<Params> {
    let shapes: &[_] = match Size::of(scale) {
        Size::Full => &[[32, 32, 8, 4096, 128], [1, 32, 8, 32768, 128]],
        Size::Reduced => &[[8, 32, 8, 4096, 128], [1, 32, 8, 32768, 128]],
        Size::Small => &[[4, 32, 8, 2048, 128], [1, 32, 8, 8192, 128]],
        Size::Tiny => &[[1, 8, 2, 1024, 128]],
    };
    cases::in_types(["batch", "heads", "kv_heads", "n", "width"], shapes, &cases::HALVES)
}

pub(super) fn benchmark() -> Benchmark {
    let mut axes = Vec::from(["batch", "heads", "kv_heads", "n"].map(cases::side));
    axes.extend([Axis::counts("width", [1, shape::WIDEST], &[128]), Axis::types(&[Element::F16, Element::Bf16])]);
    Benchmark {
        summary: "attention of `batch` times `heads` queries over a cache of n tokens",
        counted: "k, v, q and out",
        axes,
        variants: variants(),
        ..cases::layer("decode", problem::problem, default_cases)
    }
}

//! `rmsnorm`: each of n rows over its root mean square, times a gain for each column.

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
    let rows = match Size::of(scale) {
        Size::Full => 16384,
        Size::Reduced => 8192,
        Size::Small => 2048,
        Size::Tiny => 256,
    };
    cases::in_types(["n", "length"], &[[rows, 4096]], &cases::HALVES)
}

pub(super) fn benchmark() -> Benchmark {
    let length = Axis::counts("length", [1, 1 << 24], &[4096]);
    Benchmark {
        summary: "n rows of `length`, each over its root mean square",
        counted: "x, gain and out",
        axes: vec![cases::side("n"), length, Axis::types(&[Element::F16, Element::Bf16])],
        variants: variants(),
        ..cases::layer("rmsnorm", problem::problem, default_cases)
    }
}

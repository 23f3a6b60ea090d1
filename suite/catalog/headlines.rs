//! The figures that a report shows first.

use super::network;
use crate::record::{Headline, Highlights, Route, TYPE_AXIS};

const fn headline(title: &'static str, why: &'static str, benchmark: &'static str) -> Headline {
    Headline { title, why, benchmark, only: None, short_type: None }
}

const fn of_type(title: &'static str, why: &'static str, benchmark: &'static str, element: &'static str) -> Headline {
    Headline { title, why, benchmark, only: Some((TYPE_AXIS, element)), short_type: Some(element) }
}

const HEADLINES: &[Headline] = &[
    Headline {
        short_type: Some("f32"),
        ..headline("Memory bandwidth", "Limits most simulation and data work.", "triad")
    },
    headline("Reading memory", "The same memory, with no writes.", "reduce"),
    of_type("Arithmetic, 32-bit", "The peak for ordinary floating point.", "fma", "f32"),
    of_type("Arithmetic, 64-bit", "The peak for scientific codes.", "fma", "f64"),
    Headline { short_type: None, ..of_type("Matrix units, 16-bit", "The peak for neural networks.", "mma", "f16") },
    of_type("Matrix product, 32-bit", "What a real kernel gets of the peak.", "gemm", "f32"),
    of_type("Matrix product, 16-bit", "What a real kernel gets of the matrix units.", "gemm", "f16"),
    headline("Sorting", "Irregular work on integers.", "sort"),
    Headline {
        only: Some((Route::AXIS, "upload")),
        ..headline("Host to device", "From pinned memory. An integrated GPU crosses no link.", "transfer")
    },
];

pub fn highlights() -> Highlights {
    Highlights { headlines: HEADLINES, token_axes: network::TOKEN_AXES, passes: network::passes() }
}

//! What the benchmarks share: random inputs, checks, and the parts of a plan. Each benchmark imports all of it.

pub mod aligned_rows;
pub mod async_product;
pub mod check;
pub mod cooperative;
pub mod host;
pub mod native;
mod shuffle;
mod steps;
mod values;
mod variant;
pub mod wgsl;
pub mod words;

pub use std::cell::LazyCell;

pub use crossflop_backends::{Algorithm, Api, Argument, Blas, Element, Error, Kind, Result, Routine, Step};
pub use native::{Kernel, Module};
pub use rayon::prelude::*;
pub use shuffle::Shuffle;
pub use values::Values;
pub use variant::{GPU_APIS, MatrixUnits, is_f16, is_f32, is_f64, is_not_f16};
pub use wgsl::Pass;
pub use words::Words;

pub use crate::{
    benchmark::{
        Axis, Benchmark, Case, Contents, Metered, Outputs, Phase, PlanBuilder, Problem, Scale, Stop, Tensor, Timed,
        Tunable, Variant, Verdict, scramble, worst,
    },
    record::{Accuracy, Group, RowKind, Seed, Work},
};

/// The axis for how often each invocation repeats its work.
pub const ITERATIONS: &str = "iterations";

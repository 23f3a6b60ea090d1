//! The group `ml`: the layers of a language model, at a model's shapes.
//!
//! Each benchmark is a folder. Its `shape.rs` has the sizes of a case, its `problem` the tensors, the work and the
//! reference, and each other file a variant.

mod attention;
mod cases;
mod decode;
mod linear;
mod normal;
mod portable;
mod reference;
mod rmsnorm;
mod weighted_values;

use super::common::Benchmark;

pub(super) fn benchmarks() -> [Benchmark; 4] {
    [linear::benchmark(), attention::benchmark(), decode::benchmark(), rmsnorm::benchmark()]
}

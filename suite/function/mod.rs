//! A benchmark that consists of the caller's functions: one that makes inputs from a seed, and a reference.

mod distance;
mod problem;
mod tolerance;

pub use distance::Numbers;
pub use problem::{Expected, FunctionBench, Inputs};

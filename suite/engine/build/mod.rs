//! `build` and `arch`: compiling ahead, for a machine that has no compiler or no GPU.

mod architectures;
mod programs;
mod targets;

pub use architectures::architectures;
pub use programs::{BuildCounts, build};

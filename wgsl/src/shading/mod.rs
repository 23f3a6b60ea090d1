//! The shading languages, which naga writes itself.

mod spirv_gaps;
mod writers;

pub use spirv_gaps::admit_to_spirv;
pub use writers::{Shading, shade};

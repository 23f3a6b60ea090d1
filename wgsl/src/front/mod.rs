//! The front end: from a shader's files and settings to the validated program that every backend starts from.

mod cooperative;
mod layout;
mod limits;
mod program;
mod shader;
mod specialise;
mod text;

pub use layout::{Layout, Member, Scalar};
pub use limits::{MOST_SOURCE_BYTES, with_deep_stack};
pub use program::{Kernel, Program, Resource, Usage, Variable};
pub use shader::Shader;
pub use text::Source;

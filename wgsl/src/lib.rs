//! WGSL's text to a validated [`Program`], and that to each dialect of C. Nothing here needs a driver.
//!
//! This crate is internal: nothing in it is part of crossflop's stable interface. Its stages are described in
//! `docs/architecture.md`.

mod analysis;
mod checks;
mod dialect;
mod error;
mod front;
mod ir;
mod lower;
mod options;
mod passes;
mod print;
mod shading;
pub mod translate;

pub use checks::Checks;
pub use error::{Error, Result};
pub use front::{
    Kernel, Layout, MOST_SOURCE_BYTES, Member, Program, Resource, Scalar, Shader, Source, Usage, Variable,
    with_deep_stack,
};

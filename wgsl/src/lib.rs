//! WGSL's text to a validated [`Program`], and that to each dialect of C. Nothing here needs a driver.
//!
//! This crate is internal: nothing in it is part of crossflop's stable interface.
//!
//! | Module | Its job |
//! |---|---|
//! | `front` | Joins, specialises, parses and validates the text, with naga. |
//! | `ir` | The translator's own form of a program. |
//! | `lower` | Makes the IR from naga's module, and refuses what has no translation. |
//! | `analysis` | Answers questions about the IR, and changes nothing. |
//! | `passes` | Each maps the IR to the IR, and makes no text. |
//! | `dialect` | A table for each target: what it has, and how it spells that. |
//! | `print` | Spells the IR from a dialect's table. |
//! | `shading` | SPIR-V, MSL and HLSL, which naga writes itself. |

mod analysis;
mod checks;
mod dialect;
mod error;
mod front;
mod ir;
mod lower;
mod passes;
mod print;
mod shading;
mod signature;
pub mod translate;

pub use checks::Checks;
pub use error::{Error, Result};
pub use front::{
    Kernel, Layout, MOST_SOURCE_BYTES, Member, Outline, Override, Program, Resource, Scalar, Shader, Source, Usage,
    Variable, with_deep_stack,
};

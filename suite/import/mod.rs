//! Makes a record from another tool's results. Each tool's reader fills a `Draft` with what the file prints.
#![cfg_attr(not(feature = "reports"), allow(dead_code, reason = "only the readers fill a draft"))]

mod devices;
mod draft;
mod file;
mod text;
#[cfg(feature = "reports")]
mod tools;

pub use devices::ModelName;
pub use draft::{Annotations, Import};
pub use file::import;

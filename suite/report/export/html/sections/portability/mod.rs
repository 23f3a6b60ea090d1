//! How well the portable kernels do across platforms.

mod cascade;
mod metric;
mod tables;

pub use tables::{section, verdict};

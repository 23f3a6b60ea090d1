//! Turns records and verdicts into text. It knows no benchmark by name: a row carries its work, ceiling and kind.
//!
//! The terminal's tables are always built. Every other format needs the Cargo feature `reports`.
#![cfg_attr(not(feature = "reports"), allow(dead_code, unused_imports, reason = "the other formats use these"))]

mod feature;
mod format;
mod numbers;
mod terminal;
pub mod verdicts;
mod words;

#[cfg(feature = "reports")]
pub mod export;
#[cfg(not(feature = "reports"))]
mod no_export;

#[cfg(feature = "reports")]
pub use export::{Report, scorecard};
pub use feature::Unavailable;
pub use format::Format;
#[cfg(not(feature = "reports"))]
pub use no_export::{Report, scorecard};
pub use terminal::{plain_table, table};

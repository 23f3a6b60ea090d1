//! Turns records and verdicts into text. No benchmark is known by name: a row carries its work, ceiling and kind.
//!
//! The terminal's tables are always built. Every other format needs the Cargo feature `reports`.
#![cfg_attr(not(feature = "reports"), allow(dead_code, unused_imports, reason = "the other formats use these"))]

#[cfg(feature = "reports")]
pub mod export;
mod format;
#[cfg(not(feature = "reports"))]
mod no_export;
mod terminal;
pub mod verdicts;
mod words;

pub use export::{Report, scorecard};
pub use format::{Format, Unavailable};
#[cfg(not(feature = "reports"))]
use no_export as export;
pub use terminal::{plain_table, table};

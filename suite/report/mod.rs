//! Turns records and verdicts into text. No benchmark is known by name: a row carries its work, ceiling and kind.
//!
//! The terminal's tables are always built. Every other format needs the Cargo feature `reports`.
#![cfg_attr(not(feature = "reports"), allow(dead_code, unused_imports, reason = "the other formats use these"))]

#[cfg(feature = "reports")]
pub mod export;
mod format;
mod terminal;
mod token_time;
pub mod verdicts;
mod words;

#[cfg(feature = "reports")]
pub use export::{scorecard, start};
pub use format::{Format, Report, Unavailable};
pub use terminal::{plain_table, table};

#[cfg(not(feature = "reports"))]
pub fn start(_: Format, _: crate::record::Highlights) -> Result<Box<dyn Report>, Unavailable> {
    Err(Unavailable("writing a report"))
}

#[cfg(not(feature = "reports"))]
pub fn scorecard(_: &[crate::record::Record], _: &crate::record::Goals) -> Result<Option<String>, Unavailable> {
    Err(Unavailable("the scorecard"))
}

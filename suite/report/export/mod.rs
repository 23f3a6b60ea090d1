//! The formats that are saved in files, which the Cargo feature `reports` adds.

mod csv;
pub mod digest;
mod entry;
mod html;
mod junit;
mod markdown;
mod report;
mod scorecard;
mod trackers;

pub use html::html;
pub(super) use junit::verdicts as verdicts_as_junit;
pub(super) use markdown::verdicts as verdicts_as_markdown;
pub use report::Report;
pub use scorecard::scorecard;

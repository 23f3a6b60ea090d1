//! Text for people, made from records alone.

mod csv;
pub mod digest;
mod entry;
mod feature;
mod figures;
mod findings;
mod format;
mod html;
pub mod junit;
pub mod markdown;
mod notes;
mod profile;
mod scorecard;
mod sweep;
mod table;
mod trackers;
mod transfers;
mod tuning;
pub mod verdicts;

pub use feature::Unavailable;
pub use format::{Format, Report};
pub use html::html;
pub use scorecard::scorecard;
pub use table::{plain_table, table};

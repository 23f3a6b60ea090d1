//! Markdown for a pull request's comment or a job's summary.

mod document;
mod escape;

pub use document::{Column, Document};
pub use escape::text;

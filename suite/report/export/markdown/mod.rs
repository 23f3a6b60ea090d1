//! Markdown for a pull request's comment or a job's summary.

mod document;
mod escape;
mod grid;
mod summary;
mod trouble;
mod verdicts;

pub(super) use document::{Column, Document};
pub(super) use escape::escaped;
pub(super) use summary::summary;
pub use verdicts::verdicts;

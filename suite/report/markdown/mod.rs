//! Markdown for a pull request's comment or a job's summary.

mod document;
mod escape;
mod grid;
mod summary;
mod trouble;

pub(super) use document::counted;
pub use document::{Column, Document};
pub use escape::text;
pub(super) use summary::summary;

//! JUnit's XML, which CI servers show as tests.

mod rows;
mod verdicts;
mod writer;

pub(super) use rows::RowTests;
pub use verdicts::verdicts;

//! JUnit's XML, which CI servers show as tests.

mod rows;
mod writer;

pub(super) use rows::Tests;
pub use writer::{Case, Junit, Outcome, Suite};

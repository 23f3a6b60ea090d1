//! JUnit's XML, which CI servers show as tests.

mod writer;

pub use writer::{Case, Junit, Outcome, Suite};

//! The wording that all formats share.

mod lists;
mod rows;
pub mod verdicts;

pub use lists::{applying, counted, first_few, joined};
pub use rows::{case_name, credit, finding, is_unprintable, link};

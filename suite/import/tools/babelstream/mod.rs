//! Reads BabelStream's text and CSV.

mod csv;
mod run;
mod scan;
mod table;

pub(super) use scan::{read, recognises};

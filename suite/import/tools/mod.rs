//! A reader for each other tool's results.

mod babelstream;
mod clpeak;
mod detect;
mod nvbench;

pub(super) use detect::read;

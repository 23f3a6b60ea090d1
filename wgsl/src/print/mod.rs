//! Spells the IR as C, from a dialect's table. The printer decides nothing about what a program does.
//!
//! An operation that C has no operator for becomes a call of a function from the [`library`], which is defined in the
//! source when it is first used. The text of every expression is safe to use as an operand.

mod expressions;
mod library;
mod looped;
mod source;
mod statements;
mod text;
mod types;
mod unit;

pub use source::{Signature, Translation, print};

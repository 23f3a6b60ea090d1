//! Spells the IR as C, from a dialect's table. The printer decides nothing about what a program does.
//!
//! An operation that C has no operator for becomes a call of a small function of the *library*, which a source file
//! defines when it first uses it. The text of every expression is safe to use as an operand.

mod cooperative;
mod expressions;
mod looped;
mod math;
mod matrix_share;
mod memory;
mod operands;
mod ptx;
mod scalars;
mod source;
mod statements;
mod strips;
mod subgroups;
mod text;
mod tiles;
mod types;
mod unit;

pub use source::{Signature, print};

//! The C for each operation on scalars, on memory and on subgroups, given the text of its operands.
//!
//! Most of it is small functions, which a source file defines only if it uses them.

pub mod cooperative;
pub mod math;
pub mod memory;
pub mod ptx;
pub mod scalars;
pub mod subgroups;

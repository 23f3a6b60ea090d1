//! The C for each operation on scalars, on memory and on subgroups, given the text of its operands.
//!
//! Most of it is small functions, which a source file defines only if it uses them.

pub mod atomics;
pub mod conversions;
pub mod cooperative;
pub mod floats;
pub mod integers;
pub mod memory;
pub mod operators;
pub mod ptx;
pub mod subgroups;

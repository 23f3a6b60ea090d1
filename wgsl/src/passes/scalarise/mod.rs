//! Scalarising: turns each operation on vectors and matrices into operations on their lanes.
//!
//! The targets' vector types lack most of WGSL's operators, or give them other results. After this pass a vector or a
//! matrix is only loaded, stored, named, passed, composed or taken apart, and each lane has WGSL's own formula. An
//! operand that a formula repeats is named first, and so is a large one, so that the text stays in step with the
//! shader's and within the nesting that a C parser allows. Naming an operand is sound because operands are pure.
//!
//! Loads and stores stay as wide as they are, and the target's compiler may put lanes together again.

mod geometry;
mod lanes;
mod packing;

pub use lanes::{Target, run};

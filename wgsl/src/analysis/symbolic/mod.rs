//! Symbolic execution: what each invocation of a workgroup computes, as formulas over the values that all of them
//! share.
//!
//! A workgroup's size is known, so an invocation's id is a number here, and so is whatever follows from ids and
//! constants alone. Uniforms, the workgroup's id and a loop's counter stay symbols.

mod execute;
mod formula;
mod runs;
mod terms;
mod tracer;
mod value;

pub use execute::Write;
pub use runs::Run;
pub use terms::{Term, Terms, is_word};
pub use tracer::{Tracer, word_of};
pub use value::{Data, Value};

//! Rewrites of the IR, one to a file. A pass maps the IR to the IR, and makes no text.
//!
//! Each file opens with its idea, why that is sound, and what it does not do. [`run`] has their order.

mod atomic_loads;
mod carry;
mod check_bounds;
mod check_division;
mod exchange;
mod inline;
mod interchange;
mod keep_loops;
mod mask;
mod pipeline;
mod reconverge;
mod scalarise;
mod split;
mod stream;
mod widen_f16;
mod zero_workgroup;

pub use pipeline::run;

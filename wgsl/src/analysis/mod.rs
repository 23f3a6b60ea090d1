//! Questions about the IR. An analysis changes nothing, and errs on the side that keeps its users sound.

mod access;
mod exits;
mod synchronisation;
mod uniformity;

pub use access::{Access, accesses, loads_from};
pub use exits::{has_single_exit, is_left_by};
pub use synchronisation::{Search, branches, is_subgroup_operation, synchronises};
pub use uniformity::{Uniformity, Variation};

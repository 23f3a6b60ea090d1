//! Questions about the IR. An analysis changes nothing, and errs on the side that keeps its users sound.

mod access;
mod control;
mod divergence;
pub mod symbolic;
mod uniformity;
mod uses;

pub use access::{Access, accesses, loads_from};
pub use control::{Search, branches, has_single_exit, is_left_by, is_subgroup_operation, synchronises};
pub use divergence::Divergence;
pub use uniformity::{Uniformity, Variation};
pub use uses::{declared, mentions, nodes, stored, stores, uses};

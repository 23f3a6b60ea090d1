//! Questions about the IR. An analysis changes nothing, and errs on the side that keeps its users sound.

pub mod access;
pub mod calls;
pub mod exits;
pub mod synchronisation;
pub mod uniformity;

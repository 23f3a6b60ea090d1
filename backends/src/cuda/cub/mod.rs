//! The parallel primitives, through CUB. CUB is only headers, so nvcc compiles it into a library on first use.
//!
//! The library has CUDA's runtime linked in. That works in whichever context is current, and takes the driver's streams
//! and addresses as they are.

mod nvcc;
mod routines;

pub(super) use routines::{build, prepare};

//! Has a C compiler make shared libraries, by way of the store, and loads them. The CPU, OpenMP and OpenACC run
//! translated WGSL in this way.

mod builder;
mod compiler;
mod kernels;

pub(crate) use builder::{Builder, Shared};
pub(crate) use compiler::{Compiler, Family, output};
pub(crate) use kernels::{Bound, Kernels, Pointee, Translated, limits};

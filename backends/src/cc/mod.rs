//! Has a C compiler make shared libraries, by way of the cache, and loads them. The CPU, OpenMP and OpenACC run
//! translated WGSL in this way.

mod compiler;
mod kernels;

pub(crate) use compiler::{Compiler, Family};
pub(crate) use kernels::{BoundKernel, Builder, Kernels};

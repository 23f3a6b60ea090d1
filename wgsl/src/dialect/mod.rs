//! A table for each target: what it has, which decides the passes, and how it spells that.

mod c;
mod cuda;
mod opencl;
mod table;

pub use c::{C, OPENACC, OPENMP};
pub use cuda::{CUDA, HIP};
pub use opencl::{OPENCL, OPENCL_NVIDIA};
pub use table::Dialect;
pub(crate) use table::{Loops, Offload};

//! The backend that CUDA and HIP share: commands on a stream, timed by events.
//!
//! HIP mirrors CUDA call for call, as hiprtc does NVRTC and rocBLAS does cuBLAS. Each table of functions here therefore
//! has both names of each function. A vendor's folder supplies only what differs: [`Vendor`] for its driver,
//! [`Compiler`] for its compiler, and [`Libraries`] for its routines and its profiler.

mod backend;
mod blas;
mod commands;
mod driver;
mod functions;
mod hold;
mod kernels;
mod rtc;
mod search;
mod stream;
mod target;

pub(crate) use backend::{Libraries, Pass, Profiler, StreamBackend};
pub(crate) use blas::{BlasHandle, Gemm};
pub(crate) use driver::{Address, Calls, Context, Driver, Flags, Route, Vendor};
#[cfg(test)]
pub(crate) use rtc::Calls as RtcCalls;
pub(crate) use rtc::{Request, Rtc};
pub(crate) use stream::{AllStreams, Memory, Stream, Work};
pub(crate) use target::{Compiler, Image, Target};

//! The device backends of crossflop.
//!
//! This crate is internal: nothing in it is part of crossflop's stable interface.
//!
//! [`discover`] lists the devices, [`open`] gives a [`Backend`] for one, and the backend runs a [`Plan`]. Nothing here
//! knows a benchmark. Each API but the CPU has a Cargo feature, and a folder whose files have the same names as the
//! others' where they do the same job: `devices`, `driver`, `kernels` and `backend`.

#![cfg_attr(
    not(all(feature = "vulkan", feature = "opencl", feature = "offload")),
    allow(dead_code, unused_imports, unused_macros, reason = "only a build with every API uses all the shared code")
)]

// What every API shares.
mod backend;
mod cache;
mod compile;
mod device;
mod discover;
mod element;
mod environment;
mod error;
mod function;
mod loaded;
mod memory;
mod plan;
mod profile;
mod profiler_range;
mod run;
mod sensors;
mod toolchain;
pub mod translate;

// The APIs, and what some of them share.
mod cc;
mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
#[cfg(feature = "hip")]
mod hip;
#[cfg(feature = "offload")]
mod offload;
#[cfg(feature = "opencl")]
mod opencl;
#[cfg(any(feature = "cuda", feature = "hip"))]
mod streams;
#[cfg(any(feature = "vulkan", feature = "metal", feature = "dx12"))]
mod wgpu;

pub use backend::Backend;
pub use cache::{Built, uncached};
pub use crossflop_wgsl::{
    Checks, Error as ShaderError, Kernel, Layout, MOST_SOURCE_BYTES, Member, Program, Resource, Scalar, Shader, Source,
    Usage, Variable,
};
#[cfg(feature = "cuda")]
pub use cuda::nvrtc;
pub use device::{
    Absence, Api, Cause, Ceilings, Device, DeviceId, Kind, Limits, Link, Listing, Topology, available_memory,
};
pub use discover::{Inventory, architectures, build, discover, list, open, sensors, target};
pub use element::Element;
pub use environment::{cache_folder, scratch_folder};
pub use error::{Error, Result, catch_panic};
pub use function::{Functions, Holding, Results, SharedMemory};
#[cfg(feature = "hip")]
pub use hip::hiprtc;
pub use memory::{STAGING_BYTES, read_cache_lines, write_cache_lines};
pub use plan::{
    Algorithm, Argument, Attention, Binding, Blas, Buffer, Call, Dispatch, Fft, HostFunction, Language, Launch, Linear,
    Place, Plan, Primitive, RmsNorm, Routine, SPAN_ALIGNMENT, Span, Spmv, Step, TensorMap,
};
pub use profile::{Activity, Counters, Resources};
pub use profiler_range::profiler_range;
pub use run::{Run, Slot, Timing};
pub use sensors::{CoreClock, Sensors, ThrottleReason};
pub use toolchain::{Component, loaded_libraries, set_python_packages, used_compilers};

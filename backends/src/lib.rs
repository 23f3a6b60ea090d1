//! The device backends of crossflop.
//!
//! This crate is internal: nothing in it is part of crossflop's stable interface.
//!
//! [`discover`] lists the devices, [`open`] gives a [`Backend`] for one, and the backend runs a
//! [`Plan`]. Nothing here knows a benchmark.

mod ahead;
mod backend;
mod buffers;
mod cache;
mod cc;
mod chips;
mod compiled;
mod cpu;
mod cuda;
mod device;
mod discover;
mod element;
mod error;
mod hip;
mod host;
mod marker;
mod matrices;
mod offload;
mod opencl;
mod plan;
mod profile;
mod routine;
mod sensors;
mod slot;
mod staging;
mod store;
mod streams;
mod toolchain;
mod topology;
pub mod translate;
mod wgpu;

pub use backend::{Backend, Run, Timing};
pub use buffers::{Buffer, Place, SPAN_ALIGNMENT, Span};
pub use cache::{cache_folder, scratch_folder};
pub use cpu::{available_memory, read_cache_lines, write_cache_lines};
pub use crossflop_wgsl::{
    Checks, Error as ShaderError, Kernel, Layout, MOST_SOURCE_BYTES, Member, Outline, Override, Program, Resource,
    Scalar, Shader, Source, Usage, Variable,
};
pub use cuda::nvrtc;
pub use device::{Absence, Api, Cause, Ceilings, Device, DeviceId, Kind, Limits};
pub use discover::{Inventory, Listing, architectures, build, discover, list, open, target};
pub use element::{Element, ElementClass};
pub use error::{Error, Result, catch_panic};
pub use hip::hiprtc;
pub use marker::ProfilerRange;
pub use plan::{Argument, Binding, Call, Dispatch, HostFunction, Language, Launch, Plan, Step, TensorMap};
pub use profile::{Activity, Counters, Resources};
pub use routine::{Algorithm, Blas, Fft, Primitive, Routine, Spmv};
pub use sensors::{CoreClock, Sensors, ThrottleReason, sensors};
pub use slot::Slot;
pub use staging::STAGING_BYTES;
pub use store::{Built, uncached};
pub use toolchain::{Component, Software};
pub use topology::{Link, Topology};

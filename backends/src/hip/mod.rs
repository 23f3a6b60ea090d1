//! HIP, through ROCm's runtime: HIP source and WGSL by way of hiprtc, and rocBLAS. The backend itself is
//! [`crate::streams`], which CUDA shares.

mod architectures;
mod bindings;
mod devices;
mod driver;
#[cfg(test)]
mod headers;
pub mod hiprtc;
mod libraries;

pub(crate) use devices::list;
pub(crate) use hiprtc::{build, target};

use crate::{Backend, Device, Result, streams::StreamBackend};

pub(crate) fn open(device: &Device) -> Result<Box<dyn Backend>> {
    let (driver, libraries) = (&driver::Runtime::get()?.driver, Box::<libraries::RocmLibraries>::default());
    StreamBackend::open("HIP", driver, device, hiprtc::target_of(device), libraries)
}

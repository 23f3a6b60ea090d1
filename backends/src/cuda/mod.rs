//! CUDA, through the driver's API: PTX, CUDA C and WGSL by way of NVRTC, and NVIDIA's libraries. The backend itself is
//! [`crate::streams`], which HIP shares.

mod ceilings;
mod cub;
mod cublas;
mod cufft;
mod cupti;
mod cusparse;
mod devices;
mod driver;
mod libraries;
pub mod nvrtc;
mod target;
mod tensor_map;

pub(crate) use devices::{architectures, list};
pub(crate) use target::{build, target};

use crate::{Backend, Device, Result, streams::StreamBackend};

pub(crate) fn open(device: &Device) -> Result<Box<dyn Backend>> {
    let (driver, target) = (driver::get()?, target::CudaTarget::of(device)?);
    StreamBackend::open("CUDA", (driver, device.id.index), target, libraries::CudaLibraries::default())
}

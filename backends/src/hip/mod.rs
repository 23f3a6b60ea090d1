//! HIP, through ROCm's runtime: HIP source and WGSL by way of hiprtc, and rocBLAS. The backend itself is
//! [`crate::streams`], which CUDA shares.

mod architectures;
mod devices;
mod driver;
#[cfg(test)]
mod headers;
pub mod hiprtc;
mod rocblas;

pub(crate) use devices::list;
pub(crate) use hiprtc::{build, target};

use crate::{
    Backend, Device, Result,
    backend::no_profiler,
    streams::{Libraries, StreamBackend},
};

pub(crate) fn open(device: &Device) -> Result<Box<dyn Backend>> {
    let libraries = Libraries { all_streams: None, prepare: rocblas::prepare, profiler: || Err(no_profiler()) };
    Ok(Box::new(StreamBackend::open(&driver::Runtime::get()?.driver, device, hiprtc::target_of(device), libraries)?))
}

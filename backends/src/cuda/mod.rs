//! CUDA, through the driver's API: PTX, CUDA C and WGSL by way of NVRTC, and NVIDIA's libraries. The backend itself is
//! [`crate::streams`], which HIP shares.

mod all_streams;
mod ceilings;
mod counters;
mod cub;
mod cublas;
mod cublaslt;
mod cudnn;
mod cufft;
mod cupti;
mod cusparse;
mod devices;
mod driver;
pub mod nvrtc;

use std::rc::Rc;

pub(crate) use devices::{architectures, list};
pub(crate) use nvrtc::{build, target};

use crate::{
    Backend, Device, Result, Routine,
    streams::{BlasHandle, Libraries, Memory, Profiler, StreamBackend, Work},
};

pub(crate) fn open(device: &Device) -> Result<Box<dyn Backend>> {
    let profiler = || cupti::library().map(|_| Profiler { trace: cupti::trace, read_counters: counters::read });
    let libraries = Libraries { prepare, profiler, all_streams: all_streams::find() };
    Ok(Box::new(StreamBackend::open(driver::get()?, device, nvrtc::target_of(device)?, libraries)?))
}

fn prepare(routine: &Routine, handle: &mut Option<Rc<BlasHandle>>, memory: &Memory) -> Result<Vec<Work>> {
    let only = match *routine {
        Routine::Linear(linear) => return cublaslt::prepare(linear, memory),
        Routine::Attention(attention) => return cudnn::attention(attention, memory),
        Routine::RmsNorm(norm) => return cudnn::rms_norm(norm, memory),
        Routine::Fft(fft) => cufft::prepare(fft, memory),
        Routine::Spmv(spmv) => cusparse::prepare(spmv, memory),
        Routine::Primitive(primitive) => cub::prepare(primitive, memory),
        Routine::Blas(blas) => BlasHandle::prepare(handle, cublas::open, blas, memory),
    };
    Ok(vec![only?])
}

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
pub mod nvrtc;
mod tensor_map;

pub(crate) use devices::{architectures, list};
pub(crate) use nvrtc::{build, target};

use crate::{
    Backend, Device, Result, Routine,
    streams::{BlasHandle, Libraries, Memory, Profiler, StreamBackend, Work},
};

pub(crate) fn open(device: &Device) -> Result<Box<dyn Backend>> {
    StreamBackend::open("CUDA", driver::get()?, device, nvrtc::target_of(device)?, Box::new(CudaLibraries(None)))
}

struct CudaLibraries(Option<std::rc::Rc<BlasHandle>>);

impl Libraries for CudaLibraries {
    fn prepare(&mut self, routine: &Routine, memory: &Memory) -> Result<Work> {
        match *routine {
            Routine::Fft(fft) => cufft::prepare(fft, memory),
            Routine::Spmv(spmv) => cusparse::prepare(spmv, memory),
            Routine::Primitive(primitive) => cub::prepare(primitive, memory),
            Routine::Blas(blas) => BlasHandle::prepare(&mut self.0, cublas::open, blas, memory),
        }
    }

    fn profiler(&self) -> Result<Profiler> {
        cupti::library().map(|_| Profiler { trace: cupti::trace, read_counters: cupti::read_counters })
    }
}

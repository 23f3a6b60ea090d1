//! Hands each routine, and profiling, to the library of NVIDIA's that does it.

use super::{cub, cublas, cufft, cupti, cusparse, driver};
use crate::{
    Activity, Counters, Error, Result, Routine,
    streams::{BlasHandle, Libraries, Memory, Pass, Stream, Work},
};

pub(super) struct CudaLibraries;

impl Libraries for CudaLibraries {
    fn open_blas(&self, stream: &Stream) -> Result<BlasHandle> {
        cublas::open(stream)
    }

    fn prepare(&self, routine: &Routine, memory: &Memory) -> Result<Work> {
        match *routine {
            Routine::Fft(fft) => cufft::prepare(fft, memory),
            Routine::Spmv(spmv) => cusparse::prepare(spmv, memory),
            Routine::Primitive(primitive) => cub::prepare(primitive, memory),
            Routine::Blas(_) => Err(Error::Failed("a BLAS routine needs a handle".into())),
        }
    }

    fn can_profile(&self) -> Result<()> {
        cupti::library().map(drop)
    }

    fn trace(&self, prepare: Pass, execute: Pass) -> Result<Vec<Activity>> {
        prepare()?;
        cupti::trace(execute)
    }

    fn read_counters(&self, on: &Stream, kernels: usize, prepare: Pass, execute: Pass) -> Result<Vec<Counters>> {
        cupti::read_counters(on.context.device as usize, driver::raw_context(on.context), kernels, prepare, execute)
    }
}

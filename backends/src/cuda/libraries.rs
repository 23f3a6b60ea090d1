//! Hands each routine, and profiling, to the library of NVIDIA's that does it.

use std::rc::Rc;

use super::{cub, cublas, cufft, cupti, cusparse, driver};
use crate::{
    Activity, Counters, Result, Routine,
    streams::{BlasHandle, Libraries, Memory, Pass, Stream, Work},
};

#[derive(Default)]
pub(super) struct CudaLibraries(Option<Rc<BlasHandle>>);

impl Libraries for CudaLibraries {
    fn prepare(&mut self, routine: &Routine, memory: &Memory) -> Result<Work> {
        match *routine {
            Routine::Fft(fft) => cufft::prepare(fft, memory),
            Routine::Spmv(spmv) => cusparse::prepare(spmv, memory),
            Routine::Primitive(primitive) => cub::prepare(primitive, memory),
            Routine::Blas(blas) => BlasHandle::prepare(&mut self.0, cublas::open, blas, memory),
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

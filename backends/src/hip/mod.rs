//! HIP, through ROCm's runtime: HIP source and WGSL by way of hiprtc, and rocBLAS. Timed by events.

mod bindings;
mod chips;
mod devices;
#[cfg(test)]
mod headers;
pub mod hiprtc;
mod hold;
mod kernels;
mod programs;
mod rocblas;
mod runtime;
mod stream;

use std::rc::Rc;

use crate::{
    Backend, Device, Error, Result, Routine, Step,
    store::Built,
    streams::{Hold, Site, Stream, Streams, Vendor, Work},
};
pub(crate) use devices::{devices, target};
use kernels::{Kernels, Translated};
use programs::Target;
use rocblas::Rocblas;
use stream::Queue;

struct Hip {
    kernels: Kernels,
    rocblas: Option<Rc<Rocblas>>,
}

fn target_of(device: &Device) -> Target {
    Target { arch: device.arch.clone().unwrap_or_default(), limits: device.limits }
}

pub(crate) fn open(device: &Device) -> Result<impl Backend + use<>> {
    Streams::new(Queue::open(device.id.index)?, Hip { kernels: Kernels::new(target_of(device)), rocblas: None })
}

/// A step with no code of its own, of which a build always has one, brings in the hold.
pub(crate) fn build(device: &Device, step: &Step) -> Result<Option<Built>> {
    let target = target_of(device);
    match target.code(step)? {
        Some(code) => target.build(&code).map(Some),
        None => target.build(&hold::code()).map(|_| None),
    }
}

fn opened(slot: &mut Option<Rc<Rocblas>>, queue: &Queue) -> Result<Rc<Rocblas>> {
    let rocblas = slot.take().map_or_else(|| Rocblas::new(queue).map(Rc::new), Ok)?;
    Ok(Rc::clone(slot.insert(rocblas)))
}

impl Vendor for Hip {
    type Stream = Queue;
    type Translated = Translated;

    fn translated() -> Translated {
        Translated::new()
    }

    fn hold(&mut self, queue: &Queue) -> Result<Option<Hold<Queue>>> {
        hold::new(&mut self.kernels, queue)
    }

    fn precompile(&mut self, steps: &[Step], at: Site<Queue>) {
        self.kernels.precompile(steps, || {
            if steps.iter().any(|step| matches!(step, Step::Library(Routine::Blas(_)))) {
                opened(&mut self.rocblas, at.stream).ok();
            }
        });
    }

    fn prepare(&mut self, step: &Step, translated: &mut Translated, at: Site<Queue>) -> Result<Work<Queue>> {
        match *step {
            Step::Dispatch(ref dispatch) => self.kernels.dispatch(translated, dispatch, at),
            Step::Launch(ref launch) => self.kernels.launch(launch, at),
            Step::Library(Routine::Blas(blas)) => opened(&mut self.rocblas, at.stream)?.prepare(blas, at),
            _ => Err(Error::foreign_step("HIP", step)),
        }
    }
}

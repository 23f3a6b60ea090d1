//! CUDA, through the driver's API: PTX, WGSL by way of NVRTC, and NVIDIA's libraries. Timed by events.

mod ceilings;
mod cub;
mod cublas;
mod cufft;
mod cupti;
mod cusparse;
mod devices;
mod driver;
mod hold;
mod kernels;
mod libraries;
pub mod nvrtc;
mod stream;
mod target;
mod tensor_map;

use crate::{
    Activity, Backend, Counters, Device, Error, Limits, Result, Step,
    streams::{Hold, Pass, Site, Stream, Streams, Vendor, Work, address},
};
pub(crate) use devices::{architectures, devices};
use driver::{Context, explain};
use kernels::{Kernels, Modules, Translated};
use libraries::Libraries;
pub(crate) use target::{build, target};

struct Cuda {
    modules: Modules,
    libraries: Libraries,
    limits: Limits,
    index: usize,
    capability: i32,
}

pub(crate) fn open(device: &Device) -> Result<impl Backend + use<>> {
    let (index, limits) = (device.id.index, device.limits);
    let context = Context::open(index)?;
    let capability = devices::capability(context.device).map_err(explain("opening the device"))?;
    Streams::new(
        context,
        Cuda { modules: Modules::default(), libraries: Libraries::default(), limits, index, capability },
    )
}

impl Vendor for Cuda {
    type Stream = Context;
    type Translated = Translated;

    fn translated() -> Translated {
        Translated::new()
    }

    fn hold(&mut self, _: &Context) -> Result<Option<Hold<Context>>> {
        hold::new().map(Some)
    }

    fn precompile(&mut self, steps: &[Step], Site { stream: context, buffers }: Site<Context>) {
        let &mut Self { ref mut modules, ref mut libraries, limits, capability, .. } = self;
        // A library is opened before a routine's spans are refused.
        Kernels { modules, buffers, context, limits, capability }.precompile(steps, || {
            for step in steps {
                if let Step::Library(routine) = step {
                    libraries.prepare(routine, context, buffers).ok();
                }
            }
        });
    }

    fn prepare(&mut self, step: &Step, translated: &mut Translated, at: Site<Context>) -> Result<Work<Context>> {
        let (Site { stream: context, buffers }, limits, capability) = (at, self.limits, self.capability);
        let mut kernels = Kernels { modules: &mut self.modules, buffers, context, limits, capability };
        let ready = match step {
            Step::Dispatch(dispatch) => kernels.dispatch(translated, dispatch)?,
            Step::Launch(launch) => kernels.launch(launch)?,
            Step::Library(routine) => {
                let enqueue = self.libraries.prepare(routine, context, buffers)?;
                return Ok(Box::new(move |_| enqueue()));
            }
            _ => return Err(Error::foreign_step("CUDA", step)),
        };
        Ok(Box::new(move |context| ready.enqueue(context)))
    }

    fn can_profile(&self) -> Result<()> {
        cupti::presence()
    }

    fn trace(&self, prepare: Pass, execute: Pass) -> Result<Vec<Activity>> {
        prepare()?;
        cupti::trace(execute)
    }

    fn count(&self, context: &Context, kernels: usize, prepare: Pass, execute: Pass) -> Result<Vec<Counters>> {
        cupti::count(self.index, context.context, kernels, prepare, execute)
    }
}

//! CUDA, through the driver's API: PTX, WGSL by way of NVRTC, and NVIDIA's libraries. Timed by events.

mod ceilings;
mod copies;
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
mod memory;
pub mod nvrtc;
mod target;

use std::time::Instant;

use cudarc::driver::result;

use crate::{
    Activity, Backend, Buffer, Counters, Device, DeviceId, Error, Limits, Place, Plan, Result, Run, Span, Step, Timing,
    buffers::Buffers, host::HostMemory, staging::Staging,
};
use copies::{Lane, Transfer};
pub(crate) use devices::{architectures, devices};
use driver::{Context, Event, Memory, Pinned, explain};
use hold::Hold;
use kernels::{Kernels, Modules, Ready, Translated};
use libraries::{Enqueue, Libraries};
pub(crate) use target::{build, target};

enum Command {
    Launch(Ready),
    Copy(Transfer),
    Together(Vec<Lane>),
    Zero { at: u64, bytes: usize },
    Library(Enqueue),
}

impl Command {
    /// Whether enqueuing it waits for the stream, which must then not be held.
    fn waits(&self) -> bool {
        matches!(self, Self::Together(_) | Self::Copy(Transfer { is_pageable: true, .. }))
    }
}

#[derive(Default)]
struct Loaded {
    restore: Vec<Command>,
    steps: Vec<Command>,
    /// A first launch may load code, which would wait for the hold to end. So it goes without one.
    has_run: bool,
}

pub(crate) struct Cuda {
    loaded: Loaded,
    modules: Modules,
    libraries: Libraries,
    buffers: Buffers<Memory>,
    host: HostMemory,
    staging: Staging<Pinned>,
    hold: Hold,
    start: Event,
    end: Event,
    limits: Limits,
    index: usize,
    capability: i32,
    peer: Option<Context>,
    /// Last, so that it is dropped after all that lives in it.
    context: Context,
}

fn address(buffers: &Buffers<Memory>, span: Span) -> Result<u64> {
    Ok(buffers.get(span)?.0 + span.offset)
}

impl Cuda {
    pub fn open(device: &Device) -> Result<Self> {
        let handle = result::device::get(device.id.index as i32).map_err(explain("opening the device"))?;
        let context = Context::new(handle)?;
        Ok(Self {
            loaded: Loaded::default(),
            modules: Modules::default(),
            libraries: Libraries::default(),
            buffers: Buffers::new(),
            host: HostMemory::new(),
            staging: Staging::new(),
            hold: Hold::new()?,
            start: Event::new()?,
            end: Event::new()?,
            limits: device.limits,
            index: device.id.index,
            capability: devices::capability(handle).map_err(explain("opening the device"))?,
            peer: None,
            context,
        })
    }

    fn kernels(&mut self) -> Kernels<'_> {
        let Self { modules, buffers, context, limits, capability, .. } = self;
        Kernels { modules, buffers, context, limits: *limits, capability: *capability }
    }

    fn zero(&self, span: Span) -> Result<Command> {
        Ok(Command::Zero { at: address(&self.buffers, span)?, bytes: span.bytes as usize })
    }

    fn command(&mut self, translated: &mut Translated, step: &Step) -> Result<Command> {
        Ok(match step {
            Step::Dispatch(dispatch) => Command::Launch(self.kernels().dispatch(translated, dispatch)?),
            Step::Launch(launch) => Command::Launch(self.kernels().launch(launch)?),
            Step::Copy { from, .. } if from.buffer.place() == Place::Peer => {
                Command::Together(self.lanes(std::slice::from_ref(step))?)
            }
            &Step::Copy { from, to } => Command::Copy(self.transfer(from, to)?),
            Step::Together(steps) => Command::Together(self.lanes(steps)?),
            &Step::Zero(span) => self.zero(span)?,
            Step::Library(routine) => {
                Command::Library(self.libraries.prepare(routine, &self.context, &self.buffers)?)
            }
            Step::Call(_) => return Err(Error::foreign_step("CUDA", step)),
        })
    }

    fn enqueue<'a>(&self, commands: impl IntoIterator<Item = &'a Command>) -> Result<()> {
        let stream = self.context.stream;
        commands.into_iter().try_for_each(|command| match *command {
            Command::Launch(ref ready) => ready.launcher.enqueue(&self.context),
            Command::Copy(ref transfer) => transfer.enqueue(&self.context),
            Command::Together(ref lanes) => copies::together(lanes, &self.context),
            Command::Zero { at, bytes } => {
                // SAFETY: the range was found inside a buffer, and freeing one drops the commands.
                unsafe { result::memset_d8_async(at, 0, bytes, stream) }.map_err(explain("filling"))
            }
            Command::Library(ref enqueue) => enqueue(),
        })
    }

    /// Restores, flushes and waits.
    fn prepare(&self, how: Run) -> Result<()> {
        self.settle(Place::Device)?;
        let flush = how.flush.iter().map(|&span| self.zero(span)).collect::<Result<Vec<_>>>()?;
        self.enqueue(how.restoring(&self.loaded.restore).iter().chain(&flush))?;
        self.context.wait()
    }

    /// The steps alone, with no events and no hold for a profiler to see.
    fn execute(&self) -> Result<()> {
        self.enqueue(&self.loaded.steps)?;
        self.context.wait()
    }
}

impl Backend for Cuda {
    fn alloc_at(&mut self, bytes: u64, at: Place) -> Result<Buffer> {
        self.allocate(bytes, at)
    }

    fn pair(&mut self, peer: Option<DeviceId>) -> Result<()> {
        self.settle(Place::Device)?;
        // Staging that grew for a copy to the peer belongs to the peer's context, and would go with it.
        if self.peer.is_some() {
            self.staging = Staging::new();
        }
        let open = |peer: DeviceId| {
            let peer = Context::new(result::device::get(peer.index as i32).map_err(explain("opening the peer"))?)?;
            peer.reach(&self.context).and_then(|()| self.context.reach(&peer)).map(|()| peer)
        };
        (self.loaded, self.peer) = (Loaded::default(), peer.map(open).transpose()?);
        Ok(())
    }

    fn free(&mut self, buffer: Buffer) {
        self.settle(Place::Device).ok();
        self.loaded = Loaded::default();
        self.side(buffer.place()).and_then(Context::enter).ok();
        self.buffers.remove(buffer);
        self.host.free(buffer);
    }

    fn fill(&mut self, to: Span, pattern: [u8; 8]) -> Result<()> {
        if to.buffer.place().is_host() { self.host.fill(to, pattern) } else { self.repeat(to, pattern) }
    }

    fn store(&mut self, to: Span, make: &mut dyn FnMut(&mut [u8])) -> Result<()> {
        if to.buffer.place().is_host() { self.host.bytes(to).map(make) } else { self.upload(to, make) }
    }

    fn fetch(&mut self, from: Span) -> Result<&[u8]> {
        if from.buffer.place().is_host() { Ok(self.host.bytes(from)?) } else { self.download(from) }
    }

    fn compile_ahead(&mut self, steps: &[Step]) {
        let Self { modules, libraries, buffers, context, limits, capability, .. } = self;
        context.enter().ok();
        let (limits, capability) = (*limits, *capability);
        // A library is opened before a routine's spans are refused.
        Kernels { modules, buffers, context, limits, capability }.compile_ahead(steps, || {
            for step in steps {
                if let Step::Library(routine) = step {
                    libraries.prepare(routine, context, buffers).ok();
                }
            }
        });
    }

    fn load(&mut self, plan: &Plan) -> Result<()> {
        self.context.enter()?;
        self.loaded = Loaded::default();
        let mut translated = Translated::new();
        let mut commands =
            |steps: &[Step]| steps.iter().map(|step| self.command(&mut translated, step)).collect::<Result<_>>();
        let (restore, steps) = (commands(&plan.restore)?, commands(&plan.steps)?);
        self.loaded = Loaded { restore, steps, has_run: false };
        Ok(())
    }

    fn run(&mut self, how: Run) -> Result<Timing> {
        self.host.flush_along_with(how.flush);
        self.prepare(how)?;
        let holds = how.hold && self.loaded.has_run && !self.loaded.steps.iter().any(Command::waits);
        let begun = Instant::now();
        let mut commands = how.repeating(&self.loaded.steps).peekable();
        let stamp = |event: &Event| if how.stamps { event.record(&self.context) } else { Ok(()) };
        // Enqueues so many more, and the last stamp if those were all.
        let mut go_on = |most| {
            self.enqueue(commands.by_ref().take(most))?;
            let is_over = commands.peek().is_none();
            if is_over { stamp(&self.end) } else { Ok(()) }.map(|()| is_over)
        };
        let mut begin = || stamp(&self.start).and_then(|()| go_on(Hold::MOST_COMMANDS));
        let is_over = if holds { self.hold.during(&self.context, begin) } else { begin() }?;
        if !is_over {
            go_on(usize::MAX)?;
        }
        self.context.wait()?;
        let host = begun.elapsed();
        self.loaded.has_run |= how.executions > 0;
        let device = if how.stamps { self.start.until(&self.end)? } else { None };
        Ok(Timing { host, device, ..Timing::default() })
    }

    fn free_memory(&self) -> Option<u64> {
        self.context.enter().ok()?;
        result::mem_get_info().ok().map(|(free, _)| free as u64)
    }

    fn can_profile(&self) -> Result<()> {
        cupti::presence()
    }

    fn trace(&mut self, flush: &[Span]) -> Result<Vec<Activity>> {
        self.prepare(Run::preparation(flush))?;
        cupti::trace(|| self.execute())
    }

    fn count(&mut self, flush: &[Span], kernels: usize) -> Result<Vec<Counters>> {
        self.context.enter()?;
        let prepare = || self.prepare(Run::preparation(flush));
        cupti::count(self.index, self.context.context, kernels, prepare, || self.execute())
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        self.settle(Place::Device).ok();
    }
}

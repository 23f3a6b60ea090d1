//! OpenMP's and OpenACC's offloading: WGSL by way of C with directives, on data that stays on the device. Neither has a
//! clock, so they are timed by the host's.

mod ahead;
mod commands;
mod devices;
mod nvidia;
mod processor;
mod runtime;
mod stacks;
mod target;

use std::{rc::Rc, time::Instant};

pub(crate) use ahead::{build, target};
use commands::Command;
pub(crate) use devices::devices;
use processor::{Memory, Processor};

use crate::{
    Api, Backend, Buffer, Device, Error, Place, Plan, Result, Run, Slot, Span, Step, Timing, available_memory,
    buffers::Buffers,
    cc::{Builder, Kernels, Translated},
    cpu::Pages,
    host::HostMemory,
    slot::Slots,
    staging::Staging,
    translate,
};

#[derive(Default)]
struct Loaded {
    restore: Vec<Command>,
    steps: Vec<Command>,
    /// The uniforms that kernels take by address.
    constants: Vec<Memory>,
    /// The most that a kernel needs.
    scratch_bytes: u64,
    scratch: Option<Memory>,
}

pub(crate) struct Offload {
    processor: Rc<Processor>,
    kernels: Kernels,
    loaded: Slots<Loaded>,
    buffers: Buffers<Memory>,
    host: HostMemory,
    staging: Staging<Pages>,
    /// Reading it waits for the copies that came before.
    word: Memory,
    memory_bytes: Option<u64>,
}

fn kernels(device: &Device, builder: Builder) -> Kernels {
    let dialect = if device.id.api == Api::OpenMp { &translate::OPENMP } else { &translate::OPENACC };
    Kernels::new(builder, dialect, runtime::PROBE, device.limits)
}

impl Offload {
    pub fn open(device: &Device) -> Result<Self> {
        let seats = devices::seats(device.id.api).map_err(|absence| Error::Failed(absence.reason))?;
        let seat = seats.into_iter().nth(device.id.index);
        let seat = seat.ok_or_else(|| Error::Failed(format!("{} is gone", device.id)))?;
        let kernels = kernels(device, seat.target.builder()?);
        let (processor, word) = Processor::open(seat)?;
        Ok(Self {
            processor,
            kernels,
            loaded: Slots::default(),
            buffers: Buffers::new(),
            host: HostMemory::new(),
            staging: Staging::new(),
            word,
            memory_bytes: device.memory_bytes,
        })
    }
}

fn address(buffers: &Buffers<Memory>, span: Span) -> Result<*mut u8> {
    Ok(buffers.get(span)?.start().wrapping_add(span.offset as usize))
}

impl Backend for Offload {
    fn alloc_at(&mut self, bytes: u64, at: Place) -> Result<Buffer> {
        match at {
            Place::Device => Ok(self.buffers.insert_at(at, Memory::new(&self.processor, bytes)?, bytes)),
            Place::Pageable => self.host.pageable(bytes),
            Place::Pinned => Err(Error::Unsupported("crossflop has no pinned memory under this API".into())),
            Place::Peer => Err(Error::no_peer()),
        }
    }

    fn free(&mut self, buffer: Buffer) {
        self.loaded = Slots::default();
        self.buffers.remove(buffer);
        self.host.free(buffer);
    }

    fn fill(&mut self, to: Span, pattern: [u8; 8]) -> Result<()> {
        if to.buffer.place().is_host() {
            return self.host.fill(to, pattern);
        }
        self.execute(Slot::Timed, &[self.filling(to, pattern)?], &self.processor.enter())
    }

    fn store(&mut self, to: Span, make: &mut dyn FnMut(&mut [u8])) -> Result<()> {
        if to.buffer.place().is_host() {
            return self.host.bytes(to).map(make);
        }
        let (at, bytes) = (address(&self.buffers, to)?, self.staging.idle(to.bytes, Pages::new)?);
        make(bytes);
        let _inside = self.processor.enter();
        // SAFETY: the span is inside its buffer, and the runtime has read the host's bytes when it returns.
        unsafe { self.processor.upload(at, bytes.as_ptr(), to.bytes) }
    }

    fn fetch(&mut self, from: Span) -> Result<&[u8]> {
        if from.buffer.place().is_host() {
            return Ok(self.host.bytes(from)?);
        }
        let (at, bytes) = (address(&self.buffers, from)?, self.staging.idle(from.bytes, Pages::new)?);
        let _inside = self.processor.enter();
        // SAFETY: the span is inside its buffer, and as long as the host's bytes.
        unsafe { self.processor.download(bytes.as_mut_ptr(), at, from.bytes) }?;
        Ok(bytes)
    }

    fn precompile(&mut self, steps: &[Step]) {
        self.kernels.precompile(steps);
    }

    fn load_into(&mut self, slot: Slot, plan: &Plan) -> Result<()> {
        // Loading a library hands its code to the device.
        let _inside = self.processor.enter();
        self.loaded[slot] = Loaded::default();
        let mut translated = Translated::new();
        let mut commands =
            |steps: &[Step]| steps.iter().map(|step| self.command(slot, &mut translated, step)).collect::<Result<_>>();
        let (restore, steps) = (commands(&plan.restore)?, commands(&plan.steps)?);
        let loaded = &mut self.loaded[slot];
        loaded.scratch = Some(Memory::new(&self.processor, loaded.scratch_bytes)?);
        (loaded.restore, loaded.steps) = (restore, steps);
        Ok(())
    }

    fn run(&mut self, how: Run) -> Result<Timing> {
        self.host.flush_along_with(how);
        let (loaded, inside) = (&self.loaded[how.slot], self.processor.enter());
        self.execute(how.slot, how.restoring(&loaded.restore), &inside)?;
        self.execute(Slot::Flush, how.flushing(&self.loaded[Slot::Flush].steps), &inside)?;
        let begun = Instant::now();
        self.execute(how.slot, how.repeating(&loaded.steps), &inside)?;
        Ok(Timing { host: begun.elapsed(), ..Timing::default() })
    }

    fn free_memory(&self) -> Option<u64> {
        available_memory().filter(|_| !self.processor.is_gpu)
    }
}

//! Loads plans as commands, and runs them through the offloading runtime.

use std::{ptr, rc::Rc, time::Instant};

use super::{
    commands::{Command, address},
    devices,
    driver::{Direction, Memory, Processor},
    kernels::kernels,
    runtime::Entered,
};
use crate::{
    Backend, Buffer, Device, Dispatch, Error, Place, Plan, Result, Run, Slot, Span, Step, Timing, available_memory,
    cc::Kernels,
    loaded::{Loaded, Plans},
    memory::{Buffers, Pages, Staging},
};

/// The kernels' scratch may take one part in so many of the device's memory.
const SCRATCH_SHARE: u64 = 32;

struct Offload {
    processor: Rc<Processor>,
    kernels: Kernels,
    plans: Plans<Command>,
    /// The scratch that the loaded kernels share, and its size.
    scratch: Option<(Memory, u64)>,
    buffers: Buffers<Memory>,
    staging: Staging<Pages>,
    /// A word on the device. To read it waits for the copies that came before.
    word: Memory,
    memory_bytes: Option<u64>,
}

pub(crate) fn open(device: &Device) -> Result<Box<dyn Backend>> {
    let found = devices::find_all(device.id.api).map_err(|absence| Error::Failed(absence.reason))?;
    let found =
        found.into_iter().nth(device.id.index).ok_or_else(|| Error::Failed(format!("{} is gone", device.id)))?;
    let kernels = kernels(device, found.target.builder()?);
    let (processor, word) = Processor::open(found)?;
    Ok(Box::new(Offload {
        processor,
        kernels,
        plans: Plans::default(),
        scratch: None,
        buffers: Buffers::new(),
        staging: Staging::new(),
        word,
        memory_bytes: device.memory_bytes,
    }))
}

impl Offload {
    fn kernel(&mut self, dispatch: &Dispatch, _: &Entered) -> Result<Command> {
        let processor = &self.processor;
        let locate = |span| address(&self.buffers, span).map(<*mut u8>::expose_provenance);
        let upload = |bytes: &[u8]| {
            let memory = Memory::new(processor, bytes.len() as u64)?;
            // SAFETY: the device is entered, and the memory is as long as the bytes.
            unsafe { processor.copy(Direction::Upload, memory.start(), bytes.as_ptr(), bytes.len() as u64) }?;
            Ok((memory.start().expose_provenance(), memory))
        };
        // SAFETY: the kernels are in one of the two dialects that have such entry points.
        let kernel = unsafe { self.kernels.bind(dispatch, |library| processor.accept(library), locate, upload) }?;
        let room = self.memory_bytes.unwrap_or(u64::MAX) / SCRATCH_SHARE / kernel.scratch_bytes.max(1);
        let teams = processor.teams(kernel.workgroup_count().min(room));
        let needed = kernel.scratch_bytes.saturating_mul(teams.into());
        if self.scratch.as_ref().is_none_or(|&(_, bytes)| bytes < needed) {
            self.scratch = Some((Memory::new(processor, needed)?, needed));
        }
        Ok(Command::Kernel { kernel, teams })
    }

    /// Returns when the last command has ended on the device.
    fn execute<'a>(&self, commands: impl IntoIterator<Item = &'a Command>, _: &Entered) -> Result<()> {
        let scratch = self.scratch.as_ref().map_or(ptr::null_mut(), |(memory, _)| memory.start());
        let mut is_in_flight = false;
        for command in commands {
            // SAFETY: freeing a buffer drops the commands, and the scratch grew as each kernel was loaded.
            unsafe { command.execute(&self.processor, scratch) }?;
            is_in_flight = command.returns_early();
        }
        if is_in_flight {
            // SAFETY: both are a word long.
            unsafe { self.processor.copy(Direction::Download, [0; 4].as_mut_ptr(), self.word.start(), 4) }?;
        }
        Ok(())
    }
}

impl Backend for Offload {
    fn alloc_at(&mut self, bytes: u64, at: Place) -> Result<Buffer> {
        match at {
            Place::Device => Ok(self.buffers.device.insert(at, Memory::new(&self.processor, bytes)?, bytes)),
            Place::Pageable => self.buffers.alloc_pageable(bytes),
            Place::Pinned => Err(Error::Unsupported("crossflop has no pinned memory under this API".into())),
            Place::Peer => Err(Error::no_peer()),
        }
    }

    fn free(&mut self, buffer: Buffer) {
        (self.plans, self.scratch) = Default::default();
        self.buffers.remove(buffer);
    }

    fn fill(&mut self, to: Span, pattern: [u8; 8]) -> Result<()> {
        if to.place().is_host() {
            return self.buffers.fill_on_host(to, pattern);
        }
        self.execute(&[Command::fill(&self.buffers, to, pattern)?], &self.processor.enter())
    }

    fn store(&mut self, to: Span, make: &mut dyn FnMut(&mut [u8])) -> Result<()> {
        if to.place().is_host() {
            return self.buffers.host_bytes(to).map(make);
        }
        let (at, bytes) = (address(&self.buffers, to)?, self.staging.idle(to.bytes, Pages::new)?);
        make(bytes);
        let _entered = self.processor.enter();
        // SAFETY: the span is inside its buffer, and the runtime has read the host's bytes when it returns.
        unsafe { self.processor.copy(Direction::Upload, at, bytes.as_ptr(), to.bytes) }
    }

    fn fetch(&mut self, from: Span) -> Result<&[u8]> {
        if from.place().is_host() {
            return Ok(self.buffers.host_bytes(from)?);
        }
        let (at, bytes) = (address(&self.buffers, from)?, self.staging.idle(from.bytes, Pages::new)?);
        let _entered = self.processor.enter();
        // SAFETY: the span is inside its buffer, and as long as the host's bytes.
        unsafe { self.processor.copy(Direction::Download, bytes.as_mut_ptr(), at, from.bytes) }?;
        Ok(bytes)
    }

    fn precompile(&mut self, steps: &[Step]) {
        self.kernels.precompile(steps);
    }

    fn load_into(&mut self, slot: Slot, plan: &Plan) -> Result<()> {
        // Loading a library hands its code to the device.
        let entered = self.processor.enter();
        self.plans[slot] = Loaded::default();
        self.plans[slot] = Loaded::new(plan, |step| match *step {
            Step::Dispatch(ref dispatch) => self.kernel(dispatch, &entered),
            Step::Copy { from, to } => Command::copy(&self.buffers, from, to),
            Step::Zero(span) => Command::fill(&self.buffers, span, [0; 8]),
            _ => Err(step.unsupported_by("this API")),
        })?;
        Ok(())
    }

    fn run(&mut self, how: Run) -> Result<Timing> {
        self.buffers.flush_host_caches(how.flushes);
        let entered = self.processor.enter();
        self.execute(self.plans.restoring(how), &entered)?;
        self.execute(self.plans.flushing(how), &entered)?;
        let begun = Instant::now();
        self.execute(self.plans.timed(how), &entered)?;
        Ok(Timing { host: begun.elapsed(), ..Timing::default() })
    }

    fn free_memory(&self) -> Option<u64> {
        available_memory().filter(|_| !self.processor.is_gpu)
    }
}

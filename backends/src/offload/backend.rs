//! Loads plans as commands, and runs them through the offloading runtime.

use std::{
    ffi::{c_int, c_void},
    ptr,
    rc::Rc,
    time::Instant,
};

use super::{
    devices,
    driver::{Direction, Memory, Processor},
    runtime::{Entered, kernels},
};
use crate::{
    Backend, Buffer, Device, Dispatch, Error, Kind, Place, Plan, Result, Run, Slot, Span, Step, Timing,
    available_memory,
    cc::{BoundKernel, Kernels},
    loaded::Plans,
    memory::{Buffers, HostMemory, Staging},
};

/// The kernels' scratch may take one part in so many of the device's memory.
const SCRATCH_SHARE: u64 = 32;

/// A kernel takes its arguments, the grid, the device's number, the number of teams, and their scratch.
type Entry = unsafe extern "C" fn(*const *const c_void, *const [u32; 3], c_int, u32, *mut u8);

enum Command {
    Kernel { kernel: BoundKernel<Entry, Memory>, teams: u32 },
    Copy { direction: Direction, to: *mut u8, from: *mut u8, bytes: u64 },
    Fill { to: *mut u8, bytes: u64, pattern: [u8; 8] },
}

fn address(buffers: &Buffers<Memory>, span: Span) -> Result<*mut u8> {
    Ok(buffers.device.get(span)?.start().wrapping_add(span.offset as usize))
}

/// The span's bytes, if it consists of whole words. The shim's loops go by words.
fn whole_words(span: Span) -> Result<u64> {
    match (span.offset | span.bytes) % 4 {
        0 => Ok(span.bytes),
        _ => Err(Error::Unsupported("this API copies and fills in multiples of 4 bytes".into())),
    }
}

impl Command {
    fn fill(buffers: &Buffers<Memory>, to: Span, pattern: [u8; 8]) -> Result<Self> {
        Ok(Self::Fill { to: address(buffers, to)?, bytes: whole_words(to)?, pattern })
    }

    fn copy(buffers: &Buffers<Memory>, from: Span, to: Span) -> Result<Self> {
        let to = to.with_bytes(from.bytes);
        let direction = match [from.place(), to.place()] {
            [Place::Pageable, Place::Device] => Direction::Upload,
            [Place::Device, Place::Pageable] => Direction::Download,
            [Place::Device, Place::Device] => whole_words(from).and(whole_words(to)).map(|_| Direction::Within)?,
            places => return Err(Place::no_route(places)),
        };
        let find = |end: Span| {
            if end.place().is_host() { Ok(buffers.host_pointer(end)?.cast()) } else { address(buffers, end) }
        };
        Ok(Self::Copy { direction, to: find(to)?, from: find(from)?, bytes: from.bytes })
    }
}

struct Offload {
    processor: Rc<Processor>,
    kernels: Kernels,
    plans: Plans<Command>,
    /// The scratch that the loaded kernels share, and its size.
    scratch: Option<(Memory, u64)>,
    buffers: Buffers<Memory>,
    staging: Staging,
    /// A word on the device. To read it waits for the copies that came before.
    word: Memory,
    memory_bytes: Option<u64>,
}

pub(crate) fn open(device: &Device) -> Result<Box<dyn Backend>> {
    let found = devices::find_all(device.id.api).map_err(|absence| Error::Failed(absence.reason))?;
    let found =
        found.into_iter().nth(device.id.index).ok_or_else(|| Error::Failed(format!("{} is gone", device.id)))?;
    let (kernels, memory_bytes) = (kernels(device, found.target.builder()?), device.memory_bytes);
    let (processor, word) = Processor::open(found)?;
    let (plans, buffers, staging) = (Plans::new(), Buffers::new(), Staging::default());
    Ok(Box::new(Offload { processor, kernels, plans, scratch: None, buffers, staging, word, memory_bytes }))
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
            // SAFETY: the device is entered, and freeing a buffer drops the commands. The translator wrote each kernel
            // and derived its arguments, and the scratch grew as the kernel was loaded.
            unsafe {
                match *command {
                    Command::Kernel { ref kernel, teams } => {
                        let (arguments, workgroups) = (kernel.arguments.list(), &raw const kernel.workgroups);
                        (kernel.entry)(arguments, workgroups, self.processor.number, teams, scratch);
                    }
                    Command::Copy { direction, to, from, bytes } => self.processor.copy(direction, to, from, bytes)?,
                    Command::Fill { to, bytes, pattern } => self.processor.fill(to, bytes, pattern),
                }
            }
            is_in_flight = matches!(command, Command::Copy { direction: Direction::Upload | Direction::Within, .. });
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
        let (at, bytes) = (address(&self.buffers, to)?, self.staging.idle(to.bytes, HostMemory::pageable)?);
        make(bytes);
        let _entered = self.processor.enter();
        // SAFETY: the span is inside its buffer, and the runtime has read the host's bytes when it returns.
        unsafe { self.processor.copy(Direction::Upload, at, bytes.as_ptr(), to.bytes) }
    }

    fn fetch(&mut self, from: Span) -> Result<&[u8]> {
        if from.place().is_host() {
            return Ok(self.buffers.host_bytes(from)?);
        }
        let (at, bytes) = (address(&self.buffers, from)?, self.staging.idle(from.bytes, HostMemory::pageable)?);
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
        self.plans.remove(&slot);
        let loaded = plan.commands(|step| match *step {
            Step::Dispatch(ref dispatch) => self.kernel(dispatch, &entered),
            Step::Copy { from, to } => Command::copy(&self.buffers, from, to),
            Step::Zero(span) => Command::fill(&self.buffers, span, [0; 8]),
            _ => Err(step.unsupported()),
        })?;
        self.plans.insert(slot, loaded);
        Ok(())
    }

    fn run(&mut self, how: Run) -> Result<Timing> {
        self.buffers.flush_host_caches(how.flushes);
        let entered = self.processor.enter();
        self.execute(how.restoring(&self.plans), &entered)?;
        self.execute(how.flushing(&self.plans), &entered)?;
        let begun = Instant::now();
        self.execute(how.executing(&self.plans), &entered)?;
        Ok(Timing { host: begun.elapsed(), ..Timing::default() })
    }

    fn free_memory(&self, _: Kind) -> Option<u64> {
        available_memory().filter(|_| !self.processor.is_gpu)
    }
}

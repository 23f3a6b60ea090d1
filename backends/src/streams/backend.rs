//! Loads plans as commands, and runs them on a stream between two events.

use std::{
    collections::BTreeSet,
    rc::Rc,
    time::{Duration, Instant},
};

use super::{
    blas::BlasHandle,
    commands::Command,
    driver::{Context, Driver, Route},
    hold::{self, Hold},
    kernels::Kernels,
    search,
    stream::{AllStreams, Memory, Stream, Work},
    target::Target,
};
use crate::{
    Activity, Backend, Buffer, Counters, Device, DeviceId, Functions, Kind, Place, Plan, Result, Routine, Run, Slot,
    Span, Step, Timing,
    loaded::Plans,
    memory::{Buffers, Staging, doublings},
    toolchain::Owned,
};

/// What a vendor's libraries add to its driver. The stream is entered before each call.
pub(crate) struct Libraries {
    pub prepare: Prepare,
    /// Loads the profiler, and does not attach it.
    pub profiler: fn() -> Result<Profiler>,
    /// Only some drivers have these.
    pub all_streams: Option<AllStreams>,
}

/// Prepares the kernels that a library offers for a routine, with its first choice first. The library is opened on
/// first use, before the routine's spans are looked at.
type Prepare = fn(&Routine, &mut Option<Rc<BlasHandle>>, &Memory) -> Result<Vec<Work>>;

/// Something that a profiler has the device do, and waits for.
pub(crate) type Pass<'a> = &'a dyn Fn() -> Result<()>;

pub(crate) struct Profiler {
    pub trace: fn(execute: Pass) -> Result<Vec<Activity>>,
    pub read_counters: fn(Context, kernels: usize, prepare: Pass, execute: Pass) -> Result<Vec<Counters>>,
}

pub(crate) struct StreamBackend {
    plans: Plans<Command>,
    /// A plan's first launch may load code, which would wait for the hold to end. That run goes without a hold.
    has_run: BTreeSet<Slot>,
    kernels: Kernels,
    pub(super) libraries: Libraries,
    blas: Option<Rc<BlasHandle>>,
    pub(super) hold: Option<Hold>,
    /// The events before and after the timed steps.
    events: [Owned; 2],
    staging: Staging,
    /// The memory has the streams, so it is dropped after all that they have made.
    pub(super) memory: Memory,
    _earlier: EarlierContext,
}

/// Gives the thread its context back, since an array library in the process takes that for its current device.
struct EarlierContext(&'static Driver, Option<Context>);

impl Drop for EarlierContext {
    fn drop(&mut self) {
        self.1.map(|context| self.0.vendor.enter(context));
    }
}

impl StreamBackend {
    pub fn open(driver: &'static Driver, device: &Device, target: Target, libraries: Libraries) -> Result<Self> {
        let _earlier = EarlierContext(driver, driver.vendor.current());
        let stream = Stream::new(driver, driver.vendor.device(device.id.index)?)?;
        let memory = Memory { buffers: Buffers::new(), peer: None, stream };
        let mut kernels = Kernels::new(target);
        let hold = Hold::new(&mut kernels, &memory)?;
        let events = [memory.stream.event()?, memory.stream.event()?];
        let (plans, has_run, staging) = Default::default();
        Ok(Self { plans, has_run, kernels, libraries, blas: None, hold, events, staging, memory, _earlier })
    }

    fn command(&mut self, step: &Step) -> Result<Command> {
        let Self { kernels, memory, .. } = self;
        let enqueue = match *step {
            Step::Dispatch(ref dispatch) => {
                kernels.target.translator.launch(dispatch).and_then(|it| kernels.launch(it, memory))?
            }
            Step::Launch(ref launch) => kernels.launch(launch.clone(), memory)?,
            Step::Library(ref routine) => {
                return Command::first_of((self.libraries.prepare)(routine, &mut self.blas, memory)?);
            }
            // The peer sends on a stream of its own.
            Step::Copy { from, to } if from.place() == Place::Peer => {
                return Command::concurrent_copies(&[[from, to]], memory);
            }
            Step::Copy { from, to } => return Command::copy(from, to, memory),
            Step::ConcurrentCopies(ref ends) => return Command::concurrent_copies(ends, memory),
            Step::Zero(span) => return Command::zero(span, memory),
            Step::Call(_) => return Err(step.unsupported()),
        };
        Ok(Command::new(enqueue))
    }

    fn step(&mut self, slot: Slot, index: usize) -> Option<&mut Command> {
        self.plans.get_mut(&slot)?.steps.get_mut(index)
    }

    /// Times the plan with one of the candidates for a step.
    fn time_candidate(&mut self, how: Run, step: usize, candidate: usize) -> Result<Duration> {
        self.step(how.slot, step).into_iter().for_each(|it| it.exchange(candidate));
        let timing = self.run(how);
        self.step(how.slot, step).into_iter().for_each(|it| it.exchange(candidate));
        timing.map(|it| it.device.unwrap_or(it.host))
    }

    fn enqueue<'a>(&self, commands: impl IntoIterator<Item = &'a Command>) -> Result<()> {
        commands.into_iter().try_for_each(|command| (command.enqueue)(&self.memory.stream))
    }

    /// Restores, flushes and waits.
    fn prepare(&self, how: Run) -> Result<()> {
        self.memory.settle()?;
        self.enqueue(how.preparing(&self.plans))?;
        self.memory.stream.wait()
    }

    /// Executes the timed steps alone, with no events and no hold for a profiler to see.
    fn execute(&self) -> Result<()> {
        self.enqueue(Run::once().steps(&self.plans))?;
        self.memory.stream.wait()
    }
}

impl Backend for StreamBackend {
    fn alloc_at(&mut self, bytes: u64, at: Place) -> Result<Buffer> {
        let stream = self.memory.enter(at)?;
        match at {
            Place::Device | Place::Peer => {
                stream.alloc(bytes).map(|it| self.memory.buffers.device.insert(at, it, bytes))
            }
            Place::Pinned => self.memory.buffers.alloc_on_host(bytes, at, |bytes| self.memory.stream.pin(bytes)),
            Place::Pageable => self.memory.buffers.alloc_pageable(bytes),
        }
    }

    fn set_peer(&mut self, peer: Option<DeviceId>) -> Result<()> {
        self.memory.settle()?;
        (self.plans, self.has_run) = Default::default();
        // Staging that grew for a copy to the peer belongs to the peer's context, and would go with it.
        if self.memory.peer.is_some() {
            self.staging = Staging::default();
        }
        let main = &self.memory.stream;
        let open = |peer: DeviceId| {
            let peer = Stream::new(main.driver, main.driver.vendor.device(peer.index)?)?;
            peer.enable_peer_access(main).and_then(|()| main.enable_peer_access(&peer)).map(|()| peer)
        };
        self.memory.peer = peer.map(open).transpose()?;
        Ok(())
    }

    fn free(&mut self, buffer: Buffer) {
        self.memory.settle().ok();
        (self.plans, self.has_run) = Default::default();
        self.memory.enter(buffer.place()).ok();
        self.memory.buffers.remove(buffer);
    }

    fn fill(&mut self, to: Span, pattern: [u8; 8]) -> Result<()> {
        if to.place().is_host() {
            return self.memory.buffers.fill_on_host(to, pattern);
        }
        let (stream, start) = (self.memory.enter(to.place())?, self.memory.address(to)?);
        let Driver { calls, statuses, .. } = stream.driver;
        let set = |at, word, bytes: u64| {
            // SAFETY: the words are inside the span, which is inside a buffer.
            statuses.check(unsafe { (calls.cuMemsetD32Async)(at, word, bytes as usize / 4, stream.raw()) }, "filling")
        };
        let [even, odd]: [i32; 2] = bytemuck::cast(pattern);
        if even == odd || to.bytes < 8 {
            return set(start, even, to.bytes);
        }
        // The drivers set nothing wider than 32 bits.
        set(start, even, 4).and_then(|()| set(start + 4, odd, 4))?;
        doublings(8, to.bytes, u64::MAX).try_for_each(|(at, bytes)| {
            // SAFETY: both ends are inside the span.
            unsafe { stream.copy(Route::Within { from: start, to: start + at as usize }, bytes as usize) }
        })
    }

    fn store(&mut self, to: Span, make: &mut dyn FnMut(&mut [u8])) -> Result<()> {
        if to.place().is_host() {
            return self.memory.buffers.host_bytes(to).map(make);
        }
        let (stream, at) = (self.memory.enter(to.place())?, self.memory.address(to)?);
        let bytes = self.staging.idle(to.bytes, |room| stream.pin(room))?;
        make(bytes);
        self.memory.wait()?;
        // SAFETY: the range is inside a buffer, and the bytes are not touched again before a wait.
        unsafe { stream.copy(Route::Upload { from: bytes.as_ptr().cast(), to: at }, bytes.len()) }?;
        self.staging.swap();
        Ok(())
    }

    fn fetch(&mut self, from: Span) -> Result<&[u8]> {
        if from.place().is_host() {
            return Ok(self.memory.buffers.host_bytes(from)?);
        }
        let (stream, at) = (self.memory.enter(from.place())?, self.memory.address(from)?);
        let bytes = self.staging.idle(from.bytes, |room| stream.pin(room))?;
        // SAFETY: the range is inside a buffer, and `bytes` outlives the wait.
        unsafe { stream.copy(Route::Download { from: at, to: bytes.as_mut_ptr().cast() }, bytes.len()) }?;
        stream.wait()?;
        Ok(bytes)
    }

    fn precompile(&mut self, steps: &[Step]) {
        self.memory.stream.enter().ok();
        self.kernels.precompile(steps, &self.memory.stream, || {
            for step in steps {
                // The library is opened before the routine's spans are refused.
                if let Step::Library(routine) = step {
                    (self.libraries.prepare)(routine, &mut self.blas, &self.memory).ok();
                }
            }
        });
    }

    fn load_into(&mut self, slot: Slot, plan: &Plan) -> Result<()> {
        self.memory.stream.enter()?;
        self.plans.remove(&slot);
        self.has_run.remove(&slot);
        let loaded = plan.commands(|step| self.command(step))?;
        self.plans.insert(slot, loaded);
        Ok(())
    }

    fn search(&mut self, how: Run) -> Result<()> {
        for step in 0..how.steps(&self.plans).len() {
            let count @ 2.. = 1 + how.steps(&self.plans)[step].alternatives.len() else { continue };
            // A kernel's first launch loads its code, and is neither held nor counted.
            for candidate in 0..count {
                self.time_candidate(Run { hold: false, flushes: 0, ..how }, step, candidate)?;
            }
            let fastest = search::fastest(count, |candidate| self.time_candidate(how, step, candidate))?;
            if let Some(command) = self.step(how.slot, step) {
                command.exchange(fastest);
                command.alternatives.clear();
            }
        }
        Ok(())
    }

    fn run(&mut self, how: Run) -> Result<Timing> {
        self.memory.buffers.flush_host_caches(how.flushes);
        self.prepare(how)?;
        let (stream, [start, end]) = (&self.memory.stream, &self.events);
        let holds = how.hold && self.has_run.contains(&how.slot) && !how.steps(&self.plans).iter().any(|it| it.waits);
        let begun = Instant::now();
        let mut commands = how.executing(&self.plans).peekable();
        let stamp = |event| if how.timestamps { stream.record(event) } else { Ok(()) };
        // This enqueues so many more commands, and the last event if those were all.
        let mut go_on = |most| {
            self.enqueue(commands.by_ref().take(most))?;
            let is_over = commands.peek().is_none();
            if is_over { stamp(end) } else { Ok(()) }.map(|()| is_over)
        };
        let mut begin = || stamp(start).and_then(|()| go_on(hold::MOST_COMMANDS));
        let is_over = match &self.hold {
            Some(hold) if holds => hold.during(stream, begin),
            _ => begin(),
        }?;
        if !is_over {
            go_on(usize::MAX)?;
        }
        stream.wait()?;
        let host = begun.elapsed();
        self.has_run.extend((how.executions > 0).then_some(how.slot));
        let device = if how.timestamps { stream.elapsed(start, end)? } else { None };
        Ok(Timing { host, device, ..Timing::default() })
    }

    fn functions(&mut self) -> Result<&mut dyn Functions> {
        Ok(self)
    }

    fn free_memory(&self, _: Kind) -> Option<u64> {
        self.memory.enter(Place::Device).ok()?.free_memory()
    }

    fn can_profile(&self) -> Result<()> {
        (self.libraries.profiler)().map(drop)
    }

    fn trace(&mut self, flushes: u32) -> Result<Vec<Activity>> {
        let profiler = (self.libraries.profiler)()?;
        self.prepare(Run::preparation(flushes))?;
        (profiler.trace)(&|| self.execute())
    }

    fn read_counters(&mut self, flushes: u32, kernels: usize) -> Result<Vec<Counters>> {
        let stream = self.memory.enter(Place::Device)?;
        let prepare = || self.prepare(Run::preparation(flushes));
        ((self.libraries.profiler)()?.read_counters)(stream.context, kernels, &prepare, &|| self.execute())
    }
}

impl Drop for StreamBackend {
    fn drop(&mut self) {
        self.memory.settle().ok();
    }
}

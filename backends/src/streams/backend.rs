//! Loads plans as commands, and runs them on a stream between two events.

use std::time::Instant;

use super::{
    commands::{Command, Transfer},
    driver::Driver,
    hold::{self, Hold},
    kernels::Kernels,
    libraries::Libraries,
    memory::Memory,
    stream::{Event, Stream},
    target::Target,
};
use crate::{
    Activity, Backend, Buffer, Counters, DeviceId, Place, Plan, Result, Run, Slot, Span, Step, Timing,
    loaded::{Loaded, Plans, Slots},
};

pub(crate) struct StreamBackend {
    /// The API's name, for messages.
    title: &'static str,
    plans: Plans<Command>,
    /// A plan's first launch may load code, which would wait for the hold to end. That run goes without a hold.
    has_run: Slots<bool>,
    kernels: Kernels,
    libraries: Box<dyn Libraries>,
    hold: Option<Hold>,
    start: Event,
    end: Event,
    /// The memory has the streams, so it comes last, to be dropped after all that they have made.
    memory: Memory,
}

impl StreamBackend {
    pub fn open(
        title: &'static str,
        (driver, index): (&'static Driver, usize),
        target: impl Target + 'static,
        libraries: impl Libraries + 'static,
    ) -> Result<Box<dyn Backend>> {
        let memory = Memory::new(Stream::new(driver, driver.vendor.device(index)?)?);
        let mut kernels = Kernels::new(Box::new(target));
        Ok(Box::new(Self {
            title,
            plans: Plans::default(),
            has_run: Slots::default(),
            libraries: Box::new(libraries),
            hold: Hold::new(&mut kernels.modules, &memory)?,
            start: memory.streams.main.event()?,
            end: memory.streams.main.event()?,
            kernels,
            memory,
        }))
    }

    fn stream(&self) -> &Stream {
        &self.memory.streams.main
    }

    fn command(&mut self, step: &Step) -> Result<Command> {
        let memory = &self.memory;
        match *step {
            Step::Dispatch(ref dispatch) => self.kernels.dispatch(dispatch, memory).map(Command::Work),
            Step::Launch(ref launch) => self.kernels.launch(launch, memory).map(Command::Work),
            Step::Library(ref routine) => self.libraries.prepare(routine, memory).map(Command::Work),
            // The peer sends on a stream of its own.
            Step::Copy { from, .. } if from.place() == Place::Peer => {
                Command::concurrent_copies(std::slice::from_ref(step), memory)
            }
            Step::Copy { from, to } => Transfer::new(from, to, memory).map(Command::Copy),
            Step::ConcurrentCopies(ref steps) => Command::concurrent_copies(steps, memory),
            Step::Zero(span) => Ok(Command::Zero { at: memory.address(span)?, bytes: span.bytes as usize }),
            Step::Call(_) => Err(step.unsupported_by(self.title)),
        }
    }

    fn enqueue<'a>(&self, commands: impl IntoIterator<Item = &'a Command>) -> Result<()> {
        commands.into_iter().try_for_each(|command| command.enqueue(self.stream()))
    }

    /// Restores, flushes and waits.
    fn prepare(&self, how: Run) -> Result<()> {
        self.memory.streams.settle()?;
        self.enqueue(self.plans.untimed(how))?;
        self.stream().wait()
    }

    /// Executes the timed steps alone, with no events and no hold for a profiler to see.
    fn execute(&self) -> Result<()> {
        self.enqueue(&self.plans[Slot::Timed].steps)?;
        self.stream().wait()
    }
}

impl Backend for StreamBackend {
    fn alloc_at(&mut self, bytes: u64, at: Place) -> Result<Buffer> {
        self.memory.alloc(bytes, at)
    }

    fn set_peer(&mut self, peer: Option<DeviceId>) -> Result<()> {
        self.memory.streams.settle()?;
        (self.plans, self.has_run) = Default::default();
        self.memory.set_peer(peer)
    }

    fn free(&mut self, buffer: Buffer) {
        self.memory.streams.settle().ok();
        (self.plans, self.has_run) = Default::default();
        self.memory.streams.enter(buffer.place()).ok();
        self.memory.buffers.remove(buffer);
    }

    fn fill(&mut self, to: Span, pattern: [u8; 8]) -> Result<()> {
        self.memory.fill(to, pattern)
    }

    fn store(&mut self, to: Span, make: &mut dyn FnMut(&mut [u8])) -> Result<()> {
        self.memory.store(to, make)
    }

    fn fetch(&mut self, from: Span) -> Result<&[u8]> {
        self.memory.fetch(from)
    }

    fn precompile(&mut self, steps: &[Step]) {
        self.stream().enter().ok();
        self.kernels.precompile(steps, &self.memory.streams.main, || {
            for step in steps {
                // The library is opened before the routine's spans are refused.
                if let Step::Library(routine) = step {
                    self.libraries.prepare(routine, &self.memory).ok();
                }
            }
        });
    }

    fn load_into(&mut self, slot: Slot, plan: &Plan) -> Result<()> {
        self.stream().enter()?;
        (self.plans[slot], self.has_run[slot]) = Default::default();
        self.plans[slot] = Loaded::new(plan, |step| self.command(step))?;
        Ok(())
    }

    fn run(&mut self, how: Run) -> Result<Timing> {
        self.memory.buffers.flush_host_caches(how.flushes);
        self.prepare(how)?;
        let stream = &self.memory.streams.main;
        let holds = how.hold && self.has_run[how.slot] && !self.plans[how.slot].steps.iter().any(Command::waits);
        let begun = Instant::now();
        let mut commands = self.plans.timed(how).peekable();
        let stamp = |event| if how.timestamps { stream.record(event) } else { Ok(()) };
        // This enqueues so many more commands, and the last event if those were all.
        let mut go_on = |most| {
            self.enqueue(commands.by_ref().take(most))?;
            let is_over = commands.peek().is_none();
            if is_over { stamp(&self.end) } else { Ok(()) }.map(|()| is_over)
        };
        let mut begin = || stamp(&self.start).and_then(|()| go_on(hold::MOST_COMMANDS));
        let is_over = match &self.hold {
            Some(hold) if holds => hold.during(stream, begin),
            _ => begin(),
        }?;
        if !is_over {
            go_on(usize::MAX)?;
        }
        stream.wait()?;
        let host = begun.elapsed();
        self.has_run[how.slot] |= how.executions > 0;
        let device = if how.timestamps { stream.elapsed(&self.start, &self.end)? } else { None };
        Ok(Timing { host, device, ..Timing::default() })
    }

    fn free_memory(&self) -> Option<u64> {
        self.memory.streams.enter(Place::Device).ok()?.free_memory()
    }

    fn can_profile(&self) -> Result<()> {
        self.libraries.can_profile()
    }

    fn trace(&mut self, flushes: u32) -> Result<Vec<Activity>> {
        self.libraries.trace(&|| self.prepare(Run::preparation(flushes)), &|| self.execute())
    }

    fn read_counters(&mut self, flushes: u32, kernels: usize) -> Result<Vec<Counters>> {
        let (stream, prepare) = (self.memory.streams.enter(Place::Device)?, || self.prepare(Run::preparation(flushes)));
        self.libraries.read_counters(stream, kernels, &prepare, &|| self.execute())
    }
}

impl Drop for StreamBackend {
    fn drop(&mut self) {
        self.memory.streams.settle().ok();
    }
}

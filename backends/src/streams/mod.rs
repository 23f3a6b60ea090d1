//! The backend that CUDA and HIP share: commands on a stream, timed by events. HIP mirrors CUDA's driver
//! call for call, so each supplies only a [`Vendor`].

pub(crate) mod blas;
mod copies;
mod hold;
mod memory;
mod vendor;

use std::time::Instant;

use crate::{
    Activity, Backend, Buffer, Counters, DeviceId, Place, Plan, Result, Run, Slot, Span, Step, Timing,
    buffers::Buffers, host::HostMemory, slot::Slots, staging::Staging,
};
use copies::{Lane, Transfer};
pub(crate) use hold::{Hold, PATIENCE_NANOSECONDS};
pub(crate) use vendor::{Allocation, Pass, Route, Shape, Site, Stream, Vendor, Work, address, bind};

enum Command<S: Stream> {
    Work(Work<S>),
    Copy(Transfer<S>),
    Together(Vec<Lane<S>>),
    Zero { at: u64, bytes: usize },
}

impl<S: Stream> Command<S> {
    /// Whether enqueuing it waits for the stream, which must then not be held.
    fn waits(&self) -> bool {
        matches!(self, Self::Together(_) | Self::Copy(Transfer { is_pageable: true, .. }))
    }
}

struct Loaded<S: Stream> {
    restore: Vec<Command<S>>,
    steps: Vec<Command<S>>,
    /// A first launch may load code, which would wait for the hold to end. So it goes without one.
    has_run: bool,
}

impl<S: Stream> Default for Loaded<S> {
    fn default() -> Self {
        Self { restore: Vec::new(), steps: Vec::new(), has_run: false }
    }
}

pub(crate) struct Streams<V: Vendor> {
    loaded: Slots<Loaded<V::Stream>>,
    vendor: V,
    buffers: Buffers<<V::Stream as Stream>::Memory>,
    host: HostMemory,
    staging: Staging<<V::Stream as Stream>::Pinned>,
    hold: Option<Hold<V::Stream>>,
    start: <V::Stream as Stream>::Event,
    end: <V::Stream as Stream>::Event,
    peer: Option<V::Stream>,
    /// Last, so that it is dropped after all that it has made.
    stream: V::Stream,
}

impl<V: Vendor> Streams<V> {
    /// `stream` is entered.
    pub fn new(stream: V::Stream, mut vendor: V) -> Result<Self> {
        Ok(Self {
            loaded: Slots::default(),
            buffers: Buffers::new(),
            host: HostMemory::new(),
            staging: Staging::new(),
            hold: vendor.hold(&stream)?,
            start: stream.event()?,
            end: stream.event()?,
            peer: None,
            vendor,
            stream,
        })
    }

    fn command(&mut self, translated: &mut V::Translated, step: &Step) -> Result<Command<V::Stream>> {
        Ok(match step {
            Step::Copy { from, .. } if from.buffer.place() == Place::Peer => {
                Command::Together(self.lanes(std::slice::from_ref(step))?)
            }
            &Step::Copy { from, to } => Command::Copy(self.transfer(from, to)?),
            Step::ConcurrentCopies(steps) => Command::Together(self.lanes(steps)?),
            &Step::Zero(span) => Command::Zero { at: address(&self.buffers, span)?, bytes: span.bytes as usize },
            _ => {
                let site = Site { stream: &self.stream, buffers: &self.buffers };
                Command::Work(self.vendor.prepare(step, translated, site)?)
            }
        })
    }

    fn enqueue<'a>(&'a self, commands: impl IntoIterator<Item = &'a Command<V::Stream>>) -> Result<()> {
        commands.into_iter().try_for_each(|command| match *command {
            Command::Work(ref work) => work(&self.stream),
            Command::Copy(ref transfer) => transfer.enqueue(&self.stream),
            Command::Together(ref lanes) => copies::together(lanes, &self.stream),
            // SAFETY: the range was found inside a buffer, and freeing one drops the commands.
            Command::Zero { at, bytes } => unsafe { self.stream.zero(at, bytes) },
        })
    }

    /// Restores, flushes and waits.
    fn prepare(&self, how: Run) -> Result<()> {
        self.settle(Place::Device)?;
        let flush = how.flushing(&self.loaded[Slot::Flush].steps);
        self.enqueue(how.restoring(&self.loaded[how.slot].restore).iter().chain(flush))?;
        self.stream.wait()
    }

    /// The steps alone, with no events and no hold for a profiler to see.
    fn execute(&self) -> Result<()> {
        self.enqueue(&self.loaded[Slot::Timed].steps)?;
        self.stream.wait()
    }
}

impl<V: Vendor> Backend for Streams<V> {
    fn alloc_at(&mut self, bytes: u64, at: Place) -> Result<Buffer> {
        self.allocate(bytes, at)
    }

    fn set_peer(&mut self, peer: Option<DeviceId>) -> Result<()> {
        self.settle(Place::Device)?;
        // Staging that grew for a copy to the peer belongs to the peer's context, and would go with it.
        if self.peer.is_some() {
            self.staging = Staging::new();
        }
        let open = |peer: DeviceId| {
            let peer = V::Stream::open(peer.index)?;
            peer.reach(&self.stream).and_then(|()| self.stream.reach(&peer)).map(|()| peer)
        };
        (self.loaded, self.peer) = (Slots::default(), peer.map(open).transpose()?);
        Ok(())
    }

    fn free(&mut self, buffer: Buffer) {
        self.settle(Place::Device).ok();
        self.loaded = Slots::default();
        self.side(buffer.place()).and_then(Stream::enter).ok();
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

    fn precompile(&mut self, steps: &[Step]) {
        self.stream.enter().ok();
        self.vendor.precompile(steps, Site { stream: &self.stream, buffers: &self.buffers });
    }

    fn load_into(&mut self, slot: Slot, plan: &Plan) -> Result<()> {
        self.stream.enter()?;
        self.loaded[slot] = Loaded::default();
        let mut translated = V::translated();
        let mut commands =
            |steps: &[Step]| steps.iter().map(|step| self.command(&mut translated, step)).collect::<Result<_>>();
        let (restore, steps) = (commands(&plan.restore)?, commands(&plan.steps)?);
        self.loaded[slot] = Loaded { restore, steps, has_run: false };
        Ok(())
    }

    fn run(&mut self, how: Run) -> Result<Timing> {
        self.host.flush_along_with(how);
        self.prepare(how)?;
        let loaded = &self.loaded[how.slot];
        let holds = how.hold && loaded.has_run && !loaded.steps.iter().any(Command::waits);
        let begun = Instant::now();
        let mut commands = how.repeating(&loaded.steps).peekable();
        let stamp = |event| if how.timestamps { self.stream.record(event) } else { Ok(()) };
        // Enqueues so many more, and the last stamp if those were all.
        let mut go_on = |most| {
            self.enqueue(commands.by_ref().take(most))?;
            let is_over = commands.peek().is_none();
            if is_over { stamp(&self.end) } else { Ok(()) }.map(|()| is_over)
        };
        let mut begin = || stamp(&self.start).and_then(|()| go_on(hold::MOST_COMMANDS));
        let is_over = match &self.hold {
            Some(hold) if holds => hold.during(&self.stream, begin),
            _ => begin(),
        }?;
        if !is_over {
            go_on(usize::MAX)?;
        }
        self.stream.wait()?;
        let host = begun.elapsed();
        drop(commands);
        self.loaded[how.slot].has_run |= how.executions > 0;
        let device = if how.timestamps { self.stream.between(&self.start, &self.end)? } else { None };
        Ok(Timing { host, device, ..Timing::default() })
    }

    fn free_memory(&self) -> Option<u64> {
        self.stream.enter().ok()?;
        self.stream.free_memory()
    }

    fn can_profile(&self) -> Result<()> {
        self.vendor.can_profile()
    }

    fn trace(&mut self, flushes: u32) -> Result<Vec<Activity>> {
        self.vendor.trace(&|| self.prepare(Run::preparation(flushes)), &|| self.execute())
    }

    fn read_counters(&mut self, flushes: u32, kernels: usize) -> Result<Vec<Counters>> {
        self.stream.enter()?;
        self.vendor.count(&self.stream, kernels, &|| self.prepare(Run::preparation(flushes)), &|| self.execute())
    }
}

impl<V: Vendor> Drop for Streams<V> {
    fn drop(&mut self) {
        self.settle(Place::Device).ok();
    }
}

//! Loads plans as commands, runs them on the queue, and times them by their events.
//!
//! A buffer is on whichever device wrote it last, and the driver moves it when another needs it. A copy between devices
//! therefore goes to the receiver's queue, where it has to fetch what the sender wrote.

use std::time::{Duration, Instant};

use ocl::core::{self, CommandQueue, Event, Mem, MemFlags, ProfilingInfo};

use super::{
    devices,
    driver::{Done, NO_WAIT, Queues, download, explain, upload, wait},
    kernels::{BoundKernel, Kernels},
};
use crate::{
    Backend, Buffer, Device, DeviceId, Error, Language, Place, Plan, Result, Run, Slot, Span, Step, Timing,
    loaded::Plans,
    memory::{Buffers, Staging},
};

enum Command {
    Kernel(BoundKernel),
    /// A copy from the first span to the second.
    Copy(Span, Span),
    /// Such copies, each with a queue of its own.
    ConcurrentCopies(Vec<(Span, Span, CommandQueue)>),
    Zero(Span),
}

impl Command {
    /// Whether the command's event encloses all its work. An event leaves out what a driver stages or moves first.
    fn is_timed_whole(&self) -> bool {
        match self {
            Self::Copy(from, to) => [from, to].iter().all(|end| matches!(end.place(), Place::Device | Place::Pinned)),
            Self::ConcurrentCopies(_) => false,
            Self::Kernel(_) | Self::Zero(_) => true,
        }
    }
}

fn elapsed(events: &[Event]) -> Option<Duration> {
    let stamp = |event: &Event, which| core::get_event_profiling_info(event, which).ok()?.time().ok();
    let (start, end) = (stamp(events.first()?, ProfilingInfo::Start)?, stamp(events.last()?, ProfilingInfo::End)?);
    end.checked_sub(start).map(Duration::from_nanos)
}

struct OpenCl {
    plans: Plans<Command>,
    kernels: Kernels,
    buffers: Buffers<Mem>,
    staging: Staging,
    queues: Queues,
    device: Device,
}

pub(crate) fn open(device: &Device) -> Result<Box<dyn Backend>> {
    Ok(Box::new(OpenCl::open(device, None)?))
}

impl OpenCl {
    fn open(device: &Device, peer: Option<DeviceId>) -> Result<Self> {
        let all = devices::handles();
        let find = |id: DeviceId| all.get(id.index).copied().ok_or_else(|| Error::Failed(format!("{id} is gone")));
        let ((platform, handle), peer) = (find(device.id)?, peer.map(find).transpose()?);
        if peer.is_some_and(|(other, _)| other.as_ptr() != platform.as_ptr()) {
            return Err(Error::Unsupported("OpenCL does not copy between the devices of two drivers".into()));
        }
        let queues = Queues::new(platform, handle, peer.map(|(_, handle)| handle))?;
        let kernels = Kernels::new(queues.context.clone(), handle, device);
        let (plans, buffers, staging) = (Plans::new(), Buffers::new(), Staging::default());
        Ok(Self { plans, kernels, buffers, staging, queues, device: device.clone() })
    }

    fn command(&mut self, step: &Step) -> Result<Command> {
        let buffers = &self.buffers.device;
        match *step {
            Step::Dispatch(ref dispatch) => {
                let launch = self.kernels.translator.launch(dispatch)?;
                self.kernels.launch(&launch, buffers).map(Command::Kernel)
            }
            Step::Launch(ref launch) if launch.language == Language::OpenCl => {
                self.kernels.launch(launch, buffers).map(Command::Kernel)
            }
            // The peer receives on a queue of its own.
            Step::Copy { from, to } if to.place() == Place::Peer => self.concurrent_copies(&[[from, to]]),
            Step::Copy { from, to } => Ok(Command::Copy(from, to)),
            Step::ConcurrentCopies(ref ends) => self.concurrent_copies(ends),
            Step::Zero(span) => Ok(Command::Zero(span)),
            _ => Err(step.unsupported()),
        }
    }

    fn concurrent_copies(&self, ends: &[[Span; 2]]) -> Result<Command> {
        let copies = ends.iter().map(|&[from, to]| Ok((from, to, self.queues.another(to.place())?)));
        copies.collect::<Result<_>>().map(Command::ConcurrentCopies)
    }

    /// Enqueues a copy. The caller waits for the queue before the host touches either end.
    fn copy(&self, queue: &CommandQueue, from: Span, to: Span, done: Done) -> Result<()> {
        use Place::{Device, Pageable, Peer, Pinned};
        let (to, bytes) = (to.with_bytes(from.bytes), from.bytes as usize);
        let (on_device, on_host) = (|span| self.buffers.device.get(span), |span| self.buffers.host_pointer(span));
        match [from.place(), to.place()] {
            [Device | Peer, Device | Peer] => {
                let (source, target) = (on_device(from)?, on_device(to)?);
                let [from, to] = [from.offset as usize, to.offset as usize];
                core::enqueue_copy_buffer::<u8, _, _, _>(queue, source, target, from, to, bytes, NO_WAIT, done)
                    .map_err(explain("copying"))
            }
            // SAFETY: the bytes are inside a buffer, and a run waits before the host touches them.
            [Pinned | Pageable, Device] => unsafe { upload(queue, on_device(to)?, to.offset, &*on_host(from)?, done) },
            // SAFETY: as for an upload.
            [Device, Pinned | Pageable] => unsafe {
                download(queue, on_device(from)?, from.offset, &mut *on_host(to)?, done)
            },
            places => Err(Place::no_route(places)),
        }
    }

    fn enqueue_one(&self, command: &Command, done: Done) -> Result<()> {
        let (queue, buffers) = (&self.queues.main, &self.buffers);
        match *command {
            Command::Kernel(BoundKernel { ref kernel, ref global, local, .. }) => {
                // SAFETY: every argument is set, and the command keeps the buffers behind them alive.
                unsafe { core::enqueue_kernel(queue, kernel, 3, None, global, Some(local), NO_WAIT, done) }
            }
            Command::Copy(from, to) => return self.copy(queue, from, to, done),
            // The copies start once the other queues are idle, and have ended on return.
            Command::ConcurrentCopies(ref copies) => {
                self.queues.wait()?;
                let started = copies.iter().try_for_each(|(from, to, queue)| {
                    self.copy(queue, *from, *to, None)?;
                    core::flush(queue).map_err(explain("copying"))
                });
                return copies.iter().map(|(.., queue)| wait(queue)).fold(started, Result::and);
            }
            Command::Zero(span) => {
                let (first, words) = (span.offset as usize / 4, span.bytes as usize / 4);
                core::enqueue_fill_buffer(queue, buffers.device.get(span)?, 0_u32, first, words, NO_WAIT, done, None)
            }
        }
        .map_err(explain("enqueuing"))
    }

    /// Enqueues the commands. Only the first and the last get an event, since each event costs the device time.
    fn enqueue<'a>(&self, commands: impl IntoIterator<Item = &'a Command>) -> Result<Vec<Event>> {
        let (mut commands, mut events) = (commands.into_iter().peekable(), Vec::new());
        while let Some(command) = commands.next() {
            let mut event = (events.is_empty() || commands.peek().is_none()).then(Event::null);
            self.enqueue_one(command, event.as_mut())?;
            events.extend(event.filter(Event::is_valid));
        }
        Ok(events)
    }
}

/// How often the flush is executed again, to keep a GPU busy while so many timed commands are enqueued.
///
/// On an idle queue, NVIDIA's driver stamps a command's start microseconds before it runs. Holding
/// the queue with a user event is worse still, since the driver then submits the commands one by one.
fn holding_flushes(flush_time: Duration, commands: usize) -> usize {
    /// The host enqueues four commands in well under this time.
    const FOR_FOUR: Duration = Duration::from_micros(200);
    const MOST: usize = 128;
    let wanted = FOR_FOUR * commands.div_ceil(4).min(MOST) as u32;
    (wanted.div_duration_f64(flush_time).ceil() as usize).min(MOST)
}

impl Backend for OpenCl {
    fn alloc_at(&mut self, bytes: u64, at: Place) -> Result<Buffer> {
        self.queues.of(at)?;
        match at {
            Place::Device | Place::Peer => {
                let memory = self.queues.alloc(bytes, MemFlags::READ_WRITE, &format!("allocating {bytes} bytes"))?;
                Ok(self.buffers.device.insert(at, memory, bytes))
            }
            Place::Pinned => self.buffers.alloc_on_host(bytes, at, |bytes| self.queues.pin(bytes)),
            Place::Pageable => self.buffers.alloc_pageable(bytes),
        }
    }

    /// A context's devices are fixed, so a peer takes a new context.
    fn set_peer(&mut self, peer: Option<DeviceId>) -> Result<()> {
        self.queues.wait()?;
        Self::open(&self.device, peer).map(|opened| *self = opened)
    }

    fn free(&mut self, buffer: Buffer) {
        self.queues.wait().ok();
        self.plans.clear();
        self.buffers.remove(buffer);
    }

    fn fill(&mut self, to: Span, pattern: [u8; 8]) -> Result<()> {
        if to.place().is_host() {
            return self.buffers.fill_on_host(to, pattern);
        }
        let (queue, memory) = (self.queues.of(to.place())?, self.buffers.device.get(to)?);
        let (word, first, words) = (u64::from_ne_bytes(pattern), to.offset as usize / 8, to.bytes as usize / 8);
        if words > 0 {
            core::enqueue_fill_buffer(queue, memory, word, first, words, NO_WAIT, Done::None, None)
                .map_err(explain("filling"))?;
        }
        self.write(to.buffer, to.offset + 8 * words as u64, &pattern[..to.bytes as usize % 8])
    }

    fn store(&mut self, to: Span, make: &mut dyn FnMut(&mut [u8])) -> Result<()> {
        if to.place().is_host() {
            return self.buffers.host_bytes(to).map(make);
        }
        let (queue, bytes) = (self.queues.of(to.place())?, self.staging.idle(to.bytes, |room| self.queues.pin(room))?);
        make(bytes);
        self.queues.wait()?;
        // SAFETY: the bytes are not touched again before a wait.
        unsafe { upload(queue, self.buffers.device.get(to)?, to.offset, bytes, None) }?;
        self.staging.swap();
        core::flush(queue).map_err(explain("uploading"))
    }

    fn fetch(&mut self, from: Span) -> Result<&[u8]> {
        if from.place().is_host() {
            return Ok(self.buffers.host_bytes(from)?);
        }
        let queue = self.queues.of(from.place())?;
        let bytes = self.staging.idle(from.bytes, |room| self.queues.pin(room))?;
        // SAFETY: `bytes` outlives the wait.
        unsafe { download(queue, self.buffers.device.get(from)?, from.offset, bytes, None) }?;
        self.queues.wait()?;
        Ok(bytes)
    }

    fn precompile(&mut self, steps: &[Step]) {
        self.kernels.precompile(steps);
    }

    fn load_into(&mut self, slot: Slot, plan: &Plan) -> Result<()> {
        self.plans.remove(&slot);
        let loaded = plan.commands(|step| self.command(step))?;
        self.plans.insert(slot, loaded);
        Ok(())
    }

    fn run(&mut self, how: Run) -> Result<Timing> {
        self.buffers.flush_host_caches(how.flushes);
        let (plans, queues, steps) = (&self.plans, &self.queues, how.steps(&self.plans));
        queues.wait()?;
        let is_timed_whole = steps.iter().all(Command::is_timed_whole);
        self.enqueue(how.restoring(plans))?;
        let flushed = self.enqueue(how.flushing(plans))?;
        queues.wait()?;
        let flush_time = elapsed(&flushed).filter(|_| how.hold && is_timed_whole && self.device.kind.is_gpu());
        let flushes = flush_time.map_or(0, |time| holding_flushes(time, steps.len())) as u32;

        let begun = Instant::now();
        let holding = self.enqueue(Run { flushes, ..how }.flushing(plans))?;
        let events = self.enqueue(how.executing(plans))?;
        queues.wait()?;
        Ok(Timing {
            host: begun.elapsed(),
            device: elapsed(&events).filter(|_| how.timestamps && is_timed_whole),
            held: elapsed(&holding).unwrap_or_default(),
            ..Timing::default()
        })
    }
}

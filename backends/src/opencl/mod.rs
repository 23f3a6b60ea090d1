//! OpenCL: OpenCL C, and WGSL translated to it, on an in-order queue. Timed by the commands' profiling stamps.

mod copies;
mod devices;
mod kernels;
#[cfg(not(target_os = "macos"))]
mod loader;
mod memory;
mod pinned;

use std::time::{Duration, Instant};

use ocl::core::{
    self, CommandQueue, CommandQueueProperties, Context, ContextProperties, Event, Mem, ProfilingInfo, Status,
};

use crate::{
    Backend, Buffer, Device, DeviceId, Error, Kind, Language, Place, Plan, Result, Run, Slot, Span, Step, Timing,
    buffers::Buffers, cpu, host::HostMemory, slot::Slots, staging::Staging,
};
use copies::Lane;
pub(crate) use devices::devices;
use kernels::{Kernels, Ready, Translated};
use pinned::Pinned;

fn explain(doing: &str) -> impl Fn(core::Error) -> Error {
    move |error| match error.api_status() {
        Some(
            status @ (Status::CL_MEM_OBJECT_ALLOCATION_FAILURE
            | Status::CL_INVALID_BUFFER_SIZE
            | Status::CL_INVALID_WORK_GROUP_SIZE),
        ) => Error::Unsupported(format!("{doing}: {status:?}")),
        // These are how drivers report a kernel's fault.
        Some(status @ (Status::CL_OUT_OF_RESOURCES | Status::CL_INVALID_COMMAND_QUEUE)) => {
            Error::Lost(format!("{doing}: {status:?}"))
        }
        Some(status) => Error::Failed(format!("{doing}: {status:?}")),
        None => Error::Failed(format!("{doing}: {}", error.to_string().trim())),
    }
}

fn wait(queue: &CommandQueue) -> Result<()> {
    core::finish(queue).map_err(explain("waiting for the device"))
}

fn queue_on(context: &Context, device: core::DeviceId) -> Result<CommandQueue> {
    core::create_command_queue(context, device, Some(CommandQueueProperties::PROFILING_ENABLE))
        .map_err(explain("making a queue"))
}

struct Queues {
    own: CommandQueue,
    peer: Option<CommandQueue>,
}

impl Queues {
    /// The queue that writes a place's memory.
    fn of(&self, place: Place) -> Result<&CommandQueue> {
        if place == Place::Peer { self.peer.as_ref().ok_or_else(Error::no_peer) } else { Ok(&self.own) }
    }

    fn wait(&self) -> Result<()> {
        self.peer.iter().chain([&self.own]).try_for_each(wait)
    }
}

enum Command {
    Kernel(Ready),
    Copy { from: Span, to: Span },
    Together(Vec<Lane>),
    Zero(Span),
}

impl Command {
    /// Whether its stamps enclose all its work. They leave out what a driver stages or moves first.
    fn is_stamped(&self) -> bool {
        match self {
            Self::Copy { from, to } => {
                [from, to].iter().all(|span| matches!(span.buffer.place(), Place::Device | Place::Pinned))
            }
            Self::Together(_) => false,
            Self::Kernel(_) | Self::Zero(_) => true,
        }
    }
}

#[derive(Default)]
struct Loaded {
    restore: Vec<Command>,
    steps: Vec<Command>,
}

pub(crate) struct OpenCl {
    loaded: Slots<Loaded>,
    kernels: Kernels,
    buffers: Buffers<Mem>,
    host: HostMemory,
    staging: Staging<Pinned>,
    queues: Queues,
    context: Context,
    device: Device,
}

impl OpenCl {
    pub fn open(device: &Device, peer: Option<DeviceId>) -> Result<Self> {
        let all = devices::handles();
        let find = |id: DeviceId| all.get(id.index).copied().ok_or_else(|| Error::Failed(format!("{id} is gone")));
        let ((platform, handle), peer) = (find(device.id)?, peer.map(find).transpose()?);
        if peer.is_some_and(|(other, _)| other.as_ptr() != platform.as_ptr()) {
            return Err(Error::Unsupported("OpenCL does not copy between the devices of two drivers".into()));
        }
        let peer = peer.map(|(_, handle)| handle);
        let (properties, handles) =
            (ContextProperties::new().platform(platform), Vec::from_iter([handle].into_iter().chain(peer)));
        let context =
            core::create_context(Some(&properties), &handles, None, None).map_err(explain("opening the device"))?;
        let queues =
            Queues { own: queue_on(&context, handle)?, peer: peer.map(|peer| queue_on(&context, peer)).transpose()? };
        Ok(Self {
            loaded: Slots::default(),
            kernels: Kernels::new(context.clone(), handle, device),
            buffers: Buffers::new(),
            host: HostMemory::new(),
            staging: Staging::new(),
            queues,
            context,
            device: device.clone(),
        })
    }

    fn command(&mut self, translated: &mut Translated, step: &Step) -> Result<Command> {
        match *step {
            Step::Dispatch(ref dispatch) => {
                self.kernels.dispatch(translated, dispatch, &self.buffers).map(Command::Kernel)
            }
            Step::Launch(ref launch) if launch.language == Language::OpenCl => {
                self.kernels.launch(launch, &self.buffers).map(Command::Kernel)
            }
            Step::Copy { to, .. } if to.buffer.place() == Place::Peer => {
                self.lanes(std::slice::from_ref(step)).map(Command::Together)
            }
            Step::Copy { from, to } => Ok(Command::Copy { from, to }),
            Step::ConcurrentCopies(ref steps) => self.lanes(steps).map(Command::Together),
            Step::Zero(span) => Ok(Command::Zero(span)),
            _ => Err(Error::foreign_step("OpenCL", step)),
        }
    }

    fn enqueue(&self, command: &Command, done: Option<&mut Event>) -> Result<()> {
        let (queue, after) = (&self.queues.own, None::<&Event>);
        match *command {
            Command::Kernel(Ready { ref kernel, ref global, local, .. }) => {
                // SAFETY: every argument is set, and the command keeps the buffers behind them alive.
                unsafe { core::enqueue_kernel(queue, kernel, 3, None, global, Some(local), after, done) }
            }
            Command::Copy { from, to } => return self.copy(queue, from, to, done),
            Command::Together(ref lanes) => return self.together(lanes),
            Command::Zero(span) => {
                let (first, words) = (span.offset as usize / 4, span.bytes as usize / 4);
                core::enqueue_fill_buffer(queue, self.buffers.get(span)?, 0_u32, first, words, after, done, None)
            }
        }
        .map_err(explain("enqueuing"))
    }

    /// Only the first and the last get an event, since each costs the device time.
    fn enqueue_all<'a>(&self, commands: impl IntoIterator<Item = &'a Command>) -> Result<Vec<Event>> {
        let (mut commands, mut events) = (commands.into_iter().peekable(), Vec::new());
        while let Some(command) = commands.next() {
            let mut event = (events.is_empty() || commands.peek().is_none()).then(Event::null);
            self.enqueue(command, event.as_mut())?;
            events.extend(event.filter(Event::is_valid));
        }
        Ok(events)
    }

    fn wait(&self) -> Result<()> {
        self.queues.wait()
    }
}

fn elapsed(events: &[Event]) -> Option<Duration> {
    let stamp = |event: &Event, which| core::get_event_profiling_info(event, which).ok()?.time().ok();
    let (start, end) = (stamp(events.first()?, ProfilingInfo::Start)?, stamp(events.last()?, ProfilingInfo::End)?);
    end.checked_sub(start).map(Duration::from_nanos)
}

/// How often the flush is executed again, to keep a GPU busy while so many timed commands are enqueued.
///
/// On an idle queue, NVIDIA's driver stamps a command's start microseconds before it runs. Holding
/// the queue with a user event is worse still: it then submits the commands one by one.
fn holding_flushes(flush_time: Duration, commands: usize) -> usize {
    /// The host enqueues four commands in well under this time.
    const FOR_FOUR: Duration = Duration::from_micros(200);
    const MOST: usize = 128;
    let wanted = FOR_FOUR * commands.div_ceil(4).min(MOST) as u32;
    (wanted.div_duration_f64(flush_time).ceil() as usize).min(MOST)
}

impl Backend for OpenCl {
    fn alloc_at(&mut self, bytes: u64, at: Place) -> Result<Buffer> {
        self.allocate(bytes, at)
    }

    /// A context's devices are fixed, so it takes a new one.
    fn set_peer(&mut self, peer: Option<DeviceId>) -> Result<()> {
        self.wait()?;
        Self::open(&self.device, peer).map(|opened| *self = opened)
    }

    fn free(&mut self, buffer: Buffer) {
        self.wait().ok();
        self.loaded = Slots::default();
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
        self.kernels.precompile(steps);
    }

    fn load_into(&mut self, slot: Slot, plan: &Plan) -> Result<()> {
        self.loaded[slot] = Loaded::default();
        let mut translated = Translated::new();
        let mut commands =
            |steps: &[Step]| steps.iter().map(|step| self.command(&mut translated, step)).collect::<Result<Vec<_>>>();
        self.loaded[slot] = Loaded { restore: commands(&plan.restore)?, steps: commands(&plan.steps)? };
        Ok(())
    }

    fn run(&mut self, how: Run) -> Result<Timing> {
        self.host.flush_along_with(how);
        self.wait()?;
        let (Loaded { restore, steps }, flush) = (&self.loaded[how.slot], &self.loaded[Slot::Flush].steps);
        let is_stamped = steps.iter().all(Command::is_stamped);
        self.enqueue_all(how.restoring(restore))?;
        let flushed = self.enqueue_all(how.flushing(flush))?;
        self.wait()?;
        let flush_time = elapsed(&flushed).filter(|_| how.hold && is_stamped && self.device.kind.is_gpu());
        let holds = flush_time.map_or(0, |time| holding_flushes(time, steps.len()));

        let begun = Instant::now();
        let holding = self.enqueue_all((0..holds).flat_map(|_| flush))?;
        let events = self.enqueue_all(how.repeating(steps))?;
        self.wait()?;
        Ok(Timing {
            host: begun.elapsed(),
            device: elapsed(&events).filter(|_| how.timestamps).filter(|_| is_stamped),
            held: elapsed(&holding).unwrap_or_default(),
        })
    }

    fn free_memory(&self) -> Option<u64> {
        (self.device.kind != Kind::Discrete).then(cpu::available_memory).flatten()
    }
}

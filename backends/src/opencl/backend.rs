//! Loads plans as commands, and runs them on the queue.

use std::time::{Duration, Instant};

use super::{
    commands::{Command, elapsed, enqueue},
    devices,
    driver::Queues,
    kernels::Kernels,
    memory::Memory,
};
use crate::{
    Backend, Buffer, Device, DeviceId, Error, Language, Place, Plan, Result, Run, Slot, Span, Step, Timing,
    loaded::{Loaded, Plans},
};

struct OpenCl {
    plans: Plans<Command>,
    kernels: Kernels,
    memory: Memory,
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
        Ok(Self { plans: Plans::default(), kernels, memory: Memory::new(queues), device: device.clone() })
    }

    fn command(&mut self, step: &Step) -> Result<Command> {
        let buffers = &self.memory.buffers.device;
        match *step {
            Step::Dispatch(ref dispatch) => self.kernels.dispatch(dispatch, buffers).map(Command::Kernel),
            Step::Launch(ref launch) if launch.language == Language::OpenCl => {
                self.kernels.launch(launch, buffers).map(Command::Kernel)
            }
            // The peer receives on a queue of its own.
            Step::Copy { to, .. } if to.place() == Place::Peer => {
                Command::concurrent_copies(std::slice::from_ref(step), &self.memory)
            }
            Step::Copy { from, to } => Ok(Command::Copy { from, to }),
            Step::ConcurrentCopies(ref steps) => Command::concurrent_copies(steps, &self.memory),
            Step::Zero(span) => Ok(Command::Zero(span)),
            _ => Err(step.unsupported_by("OpenCL")),
        }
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
        self.memory.alloc(bytes, at)
    }

    /// A context's devices are fixed, so a peer takes a new context.
    fn set_peer(&mut self, peer: Option<DeviceId>) -> Result<()> {
        self.memory.queues.wait()?;
        Self::open(&self.device, peer).map(|opened| *self = opened)
    }

    fn free(&mut self, buffer: Buffer) {
        self.memory.queues.wait().ok();
        self.plans = Plans::default();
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
        self.kernels.precompile(steps);
    }

    fn load_into(&mut self, slot: Slot, plan: &Plan) -> Result<()> {
        self.plans[slot] = Loaded::default();
        self.plans[slot] = Loaded::new(plan, |step| self.command(step))?;
        Ok(())
    }

    fn run(&mut self, how: Run) -> Result<Timing> {
        self.memory.buffers.flush_host_caches(how.flushes);
        let (plans, memory, steps) = (&self.plans, &self.memory, &self.plans[how.slot].steps);
        memory.queues.wait()?;
        let is_timed_whole = steps.iter().all(Command::is_timed_whole);
        enqueue(plans.restoring(how), memory)?;
        let flushed = enqueue(plans.flushing(how), memory)?;
        memory.queues.wait()?;
        let flush_time = elapsed(&flushed).filter(|_| how.hold && is_timed_whole && self.device.kind.is_gpu());
        let flushes = flush_time.map_or(0, |time| holding_flushes(time, steps.len())) as u32;

        let begun = Instant::now();
        let holding = enqueue(plans.flushing(Run { flushes, ..how }), memory)?;
        let events = enqueue(plans.timed(how), memory)?;
        memory.queues.wait()?;
        Ok(Timing {
            host: begun.elapsed(),
            device: elapsed(&events).filter(|_| how.timestamps && is_timed_whole),
            held: elapsed(&holding).unwrap_or_default(),
        })
    }

    fn free_memory(&self) -> Option<u64> {
        self.device.kind.free_shared_memory()
    }
}

//! Loads plans as commands, and runs them on the queue.

use std::time::{Duration, Instant};

use ocl::core::{self, Mem, MemFlags};

use super::{
    commands::{Command, elapsed, enqueue},
    devices,
    driver::{Done, NO_WAIT, Queues, download, explain, upload},
    kernels::Kernels,
};
use crate::{
    Backend, Buffer, Device, DeviceId, Error, Language, Place, Plan, Result, Run, Slot, Span, Step, Timing,
    loaded::{Loaded, Plans},
    memory::{Buffers, Staging},
};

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
            Step::Copy { to, .. } if to.place() == Place::Peer => {
                Command::concurrent_copies(std::slice::from_ref(step), &self.queues)
            }
            Step::Copy { from, to } => Ok(Command::Copy { from, to }),
            Step::ConcurrentCopies(ref steps) => Command::concurrent_copies(steps, &self.queues),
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
        let loaded = Loaded::new(plan, |step| self.command(step))?;
        self.plans.insert(slot, loaded);
        Ok(())
    }

    fn run(&mut self, how: Run) -> Result<Timing> {
        self.buffers.flush_host_caches(how.flushes);
        let Self { plans, buffers, queues, .. } = self;
        let steps = how.steps(plans);
        queues.wait()?;
        let is_timed_whole = steps.iter().all(Command::is_timed_whole);
        enqueue(how.restoring(plans), queues, buffers)?;
        let flushed = enqueue(how.flushing(plans), queues, buffers)?;
        queues.wait()?;
        let flush_time = elapsed(&flushed).filter(|_| how.hold && is_timed_whole && self.device.kind.is_gpu());
        let flushes = flush_time.map_or(0, |time| holding_flushes(time, steps.len())) as u32;

        let begun = Instant::now();
        let holding = enqueue(Run { flushes, ..how }.flushing(plans), queues, buffers)?;
        let events = enqueue(how.executing(plans), queues, buffers)?;
        queues.wait()?;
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

//! The commands that a loaded plan consists of, and the events that time them.

use std::time::Duration;

use ocl::core::{self, CommandQueue, Event, ProfilingInfo};

use super::{
    driver::{NO_WAIT, explain, wait},
    kernels::BoundKernel,
    memory::Memory,
};
use crate::{Place, Result, Span, Step};

pub(super) enum Command {
    Kernel(BoundKernel),
    Copy { from: Span, to: Span },
    ConcurrentCopies(Vec<SideCopy>),
    Zero(Span),
}

/// A copy with a queue of its own.
pub(super) struct SideCopy {
    from: Span,
    to: Span,
    queue: CommandQueue,
}

impl Command {
    pub fn concurrent_copies(steps: &[Step], memory: &Memory) -> Result<Self> {
        let copy = |step: &Step| {
            let (from, to) = step.as_copy()?;
            Ok(SideCopy { from, to, queue: memory.queues.another(to.place())? })
        };
        steps.iter().map(copy).collect::<Result<_>>().map(Self::ConcurrentCopies)
    }

    /// Whether the command's event encloses all its work. An event leaves out what a driver stages or moves first.
    pub fn is_timed_whole(&self) -> bool {
        match self {
            Self::Copy { from, to } => {
                [from, to].iter().all(|end| matches!(end.place(), Place::Device | Place::Pinned))
            }
            Self::ConcurrentCopies(_) => false,
            Self::Kernel(_) | Self::Zero(_) => true,
        }
    }

    fn enqueue(&self, memory: &Memory, done: Option<&mut Event>) -> Result<()> {
        let queue = &memory.queues.main;
        match *self {
            Self::Kernel(BoundKernel { ref kernel, ref global, local, .. }) => {
                // SAFETY: every argument is set, and the command keeps the buffers behind them alive.
                unsafe { core::enqueue_kernel(queue, kernel, 3, None, global, Some(local), NO_WAIT, done) }
            }
            Self::Copy { from, to } => return memory.copy(queue, from, to, done),
            Self::ConcurrentCopies(ref copies) => return run_concurrently(copies, memory),
            Self::Zero(span) => {
                let (first, words) = (span.offset as usize / 4, span.bytes as usize / 4);
                core::enqueue_fill_buffer(
                    queue,
                    memory.buffers.device.get(span)?,
                    0_u32,
                    first,
                    words,
                    NO_WAIT,
                    done,
                    None,
                )
            }
        }
        .map_err(explain("enqueuing"))
    }
}

/// Starts all the copies once the other queues are idle, and returns when they have ended.
fn run_concurrently(copies: &[SideCopy], memory: &Memory) -> Result<()> {
    memory.queues.wait()?;
    let started = copies.iter().try_for_each(|SideCopy { from, to, queue }| {
        memory.copy(queue, *from, *to, None)?;
        core::flush(queue).map_err(explain("copying"))
    });
    copies.iter().map(|copy| wait(&copy.queue)).fold(started, Result::and)
}

/// Enqueues the commands. Only the first and the last get an event, since each event costs the device time.
pub(super) fn enqueue<'a>(commands: impl IntoIterator<Item = &'a Command>, memory: &Memory) -> Result<Vec<Event>> {
    let (mut commands, mut events) = (commands.into_iter().peekable(), Vec::new());
    while let Some(command) = commands.next() {
        let mut event = (events.is_empty() || commands.peek().is_none()).then(Event::null);
        command.enqueue(memory, event.as_mut())?;
        events.extend(event.filter(Event::is_valid));
    }
    Ok(events)
}

/// The time from the start of the first event to the end of the last.
pub(super) fn elapsed(events: &[Event]) -> Option<Duration> {
    let stamp = |event: &Event, which| core::get_event_profiling_info(event, which).ok()?.time().ok();
    let (start, end) = (stamp(events.first()?, ProfilingInfo::Start)?, stamp(events.last()?, ProfilingInfo::End)?);
    end.checked_sub(start).map(Duration::from_nanos)
}

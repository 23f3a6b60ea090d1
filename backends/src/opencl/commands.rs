//! The commands that a loaded plan consists of, and the events that time them.
//!
//! A buffer is on whichever device wrote it last, and the driver moves it when another needs it. A copy between devices
//! therefore goes to the receiver's queue, where it has to fetch what the sender wrote.

use std::time::Duration;

use ocl::core::{self, CommandQueue, Event, Mem, ProfilingInfo};

use super::{
    driver::{Done, NO_WAIT, Queues, download, explain, upload, wait},
    kernels::BoundKernel,
};
use crate::{Place, Result, Span, Step, memory::Buffers};

pub(super) enum Command {
    Kernel(BoundKernel),
    Copy {
        from: Span,
        to: Span,
    },
    /// Copies from the first span to the second, each with a queue of its own.
    ConcurrentCopies(Vec<(Span, Span, CommandQueue)>),
    Zero(Span),
}

impl Command {
    pub fn concurrent_copies(steps: &[Step], queues: &Queues) -> Result<Self> {
        let copy = |step: &Step| step.as_copy().and_then(|(from, to)| Ok((from, to, queues.another(to.place())?)));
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

    fn enqueue(&self, queues: &Queues, buffers: &Buffers<Mem>, done: Done) -> Result<()> {
        let queue = &queues.main;
        match *self {
            Self::Kernel(BoundKernel { ref kernel, ref global, local, .. }) => {
                // SAFETY: every argument is set, and the command keeps the buffers behind them alive.
                unsafe { core::enqueue_kernel(queue, kernel, 3, None, global, Some(local), NO_WAIT, done) }
            }
            Self::Copy { from, to } => return copy(queue, buffers, from, to, done),
            // The copies start once the other queues are idle, and have ended on return.
            Self::ConcurrentCopies(ref copies) => {
                queues.wait()?;
                let started = copies.iter().try_for_each(|(from, to, queue)| {
                    copy(queue, buffers, *from, *to, None)?;
                    core::flush(queue).map_err(explain("copying"))
                });
                return copies.iter().map(|(.., queue)| wait(queue)).fold(started, Result::and);
            }
            Self::Zero(span) => {
                let (first, words) = (span.offset as usize / 4, span.bytes as usize / 4);
                core::enqueue_fill_buffer(queue, buffers.device.get(span)?, 0_u32, first, words, NO_WAIT, done, None)
            }
        }
        .map_err(explain("enqueuing"))
    }
}

/// Enqueues a copy. The caller waits for the queue before the host touches either end.
fn copy(queue: &CommandQueue, buffers: &Buffers<Mem>, from: Span, to: Span, done: Done) -> Result<()> {
    use Place::{Device, Pageable, Peer, Pinned};
    let (to, bytes) = (to.with_bytes(from.bytes), from.bytes as usize);
    let (on_device, on_host) = (|span| buffers.device.get(span), |span| buffers.host_pointer(span));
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

/// Enqueues the commands. Only the first and the last get an event, since each event costs the device time.
pub(super) fn enqueue<'a>(
    commands: impl IntoIterator<Item = &'a Command>,
    queues: &Queues,
    buffers: &Buffers<Mem>,
) -> Result<Vec<Event>> {
    let (mut commands, mut events) = (commands.into_iter().peekable(), Vec::new());
    while let Some(command) = commands.next() {
        let mut event = (events.is_empty() || commands.peek().is_none()).then(Event::null);
        command.enqueue(queues, buffers, event.as_mut())?;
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

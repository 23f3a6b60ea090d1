//! The commands that a loaded plan consists of, and the copies among them, which may run several at once.

use std::thread;

use super::{
    driver::{Driver, Route},
    stream::{Memory, Stream, Work},
};
use crate::{Error, Place, Result, Span};

pub(super) struct Command {
    pub enqueue: Work,
    /// Whether enqueuing the command waits for the stream, which must then not be held.
    pub waits: bool,
    /// The other kernels that a library offers for the same work, until a search has kept the fastest.
    pub alternatives: Vec<Work>,
}

impl Command {
    pub fn new(enqueue: Work) -> Self {
        Self { enqueue, waits: false, alternatives: Vec::new() }
    }

    /// Runs the first of a library's kernels.
    pub fn first_of(kernels: Vec<Work>) -> Result<Self> {
        let mut kernels = kernels.into_iter();
        let first =
            kernels.next().ok_or_else(|| Error::Unsupported("the library has no kernel for this case".into()))?;
        Ok(Self { alternatives: kernels.collect(), ..Self::new(first) })
    }

    /// Exchanges the kernel that runs with a candidate. Candidate 0 is that kernel, and the alternatives follow.
    pub fn exchange(&mut self, candidate: usize) {
        if let Some(index) = candidate.checked_sub(1) {
            std::mem::swap(&mut self.enqueue, &mut self.alternatives[index]);
        }
    }

    pub fn zero(span: Span, memory: &Memory) -> Result<Self> {
        let (at, Driver { calls, statuses, .. }) = (memory.address(span)?, memory.stream.driver);
        let enqueue = Box::new(move |stream: &Stream| {
            // SAFETY: the range was found inside a buffer, and freeing one drops the commands.
            statuses.check(unsafe { (calls.cuMemsetD8Async)(at, 0, span.bytes as usize, stream.raw()) }, "filling")
        });
        Ok(Self::new(enqueue))
    }

    pub fn copy(from: Span, to: Span, memory: &Memory) -> Result<Self> {
        use Place::{Device, Pageable, Peer, Pinned};
        let (to, places) = (to.with_bytes(from.bytes), [from.place(), to.place()]);
        let at = |span| memory.address(span);
        let on_host = |span| memory.buffers.host_pointer(span);
        let with_context = |span: Span| Ok::<_, Error>((at(span)?, memory.stream_of(span.place())?.context));
        let route = match places {
            [Device, Device] | [Peer, Peer] => Route::Within { from: at(from)?, to: at(to)? },
            [Device, Peer] | [Peer, Device] => Route::Across { from: with_context(from)?, to: with_context(to)? },
            [Pinned | Pageable, Device] => Route::Upload { from: on_host(from)?.cast(), to: at(to)? },
            [Device, Pinned | Pageable] => Route::Download { from: at(from)?, to: on_host(to)?.cast() },
            _ => return Err(Place::no_route(places)),
        };
        // SAFETY: both ranges were found inside buffers, and freeing one waits and drops the commands.
        let enqueue = Box::new(move |stream: &Stream| unsafe { stream.copy(route, from.bytes as usize) });
        // The driver stages pageable memory in the calling thread, and waits for the stream as it goes.
        Ok(Self { waits: places.contains(&Pageable), ..Self::new(enqueue) })
    }

    /// Gives each copy a stream of its own.
    pub fn concurrent_copies(ends: &[[Span; 2]], memory: &Memory) -> Result<Self> {
        let copy = |&[from, to]: &[Span; 2]| {
            let command = Self::copy(from, to, memory)?;
            let sender = memory.stream_of(from.place())?;
            Ok(SideCopy { command, stream: Stream::new(sender.driver, sender.context.device)? })
        };
        let copies = ends.iter().map(copy).collect::<Result<Vec<_>>>();
        let copies = memory.stream.enter().and(copies)?;
        Ok(Self { waits: true, ..Self::new(Box::new(move |main| run_concurrently(&copies, main))) })
    }
}

/// A copy with a stream of its own, on the device that sends, if one does.
struct SideCopy {
    command: Command,
    stream: Stream,
}

// SAFETY: a copy's command holds only its route, any thread may call the driver, and a copy starts by entering its
// stream.
unsafe impl Sync for SideCopy {}

/// Starts all the copies once the main stream is idle, and returns when they have ended. A pageable copy blocks its
/// thread, so each but the first gets a thread of its own.
fn run_concurrently(copies: &[SideCopy], main: &Stream) -> Result<()> {
    main.wait()?;
    let start = |copy: &SideCopy| copy.stream.enter().and_then(|()| (copy.command.enqueue)(&copy.stream));
    let (blocking, prompt): (Vec<_>, Vec<_>) = copies.iter().partition(|copy| copy.command.waits);
    let (here, elsewhere) = blocking.split_at(blocking.len().min(1));
    let started = thread::scope(|scope| {
        let spawn = |&copy| thread::Builder::new().spawn_scoped(scope, move || start(copy));
        let threads: Vec<_> = elsewhere.iter().map(spawn).collect();
        prompt.iter().chain(here).try_for_each(|copy| start(copy))?;
        threads.into_iter().try_for_each(|thread| {
            let thread = thread.map_err(|error| Error::Failed(format!("no thread for a copy: {error}")))?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    });
    let waited = copies.iter().map(|copy| copy.stream.wait()).fold(Ok(()), Result::and);
    main.enter().and(started).and(waited)
}

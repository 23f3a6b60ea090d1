//! Copies between any two places, one at a time or several at once.

use std::thread;

use super::{Route, Stream, Streams, Vendor, address};
use crate::{Error, Place, Result, Span, Step};

pub(super) struct Transfer<S: Stream> {
    route: Route<S::Owner>,
    bytes: usize,
    /// The driver then stages the bytes in the calling thread, and waits for the stream as it goes.
    pub is_pageable: bool,
}

impl<S: Stream> Transfer<S> {
    pub fn enqueue(&self, stream: &S) -> Result<()> {
        // SAFETY: both ranges were found inside buffers, and freeing one waits and drops the commands.
        unsafe { stream.copy(self.route, self.bytes) }
    }
}

/// A copy with a stream of its own, on the device that sends, if one does.
pub(super) struct Lane<S: Stream> {
    transfer: Transfer<S>,
    stream: S,
}

// SAFETY: any thread may call the driver, and a lane enters its stream first.
unsafe impl<S: Stream> Sync for Lane<S> {}

impl<S: Stream> Lane<S> {
    fn start(&self) -> Result<()> {
        self.stream.enter().and_then(|()| self.transfer.enqueue(&self.stream))
    }
}

/// Starts them all, once the main stream is idle, and returns when they have ended.
pub(super) fn together<S: Stream>(lanes: &[Lane<S>], main: &S) -> Result<()> {
    main.wait()?;
    let (blocking, prompt): (Vec<_>, Vec<_>) = lanes.iter().partition(|lane| lane.transfer.is_pageable);
    let (here, elsewhere) = blocking.split_at(blocking.len().min(1));
    let started = thread::scope(|scope| {
        let threads: Vec<_> =
            elsewhere.iter().map(|lane| thread::Builder::new().spawn_scoped(scope, || lane.start())).collect();
        prompt.iter().chain(here).try_for_each(|lane| lane.start())?;
        threads.into_iter().try_for_each(|thread| {
            let thread = thread.map_err(|error| Error::Failed(format!("no thread for a copy: {error}")))?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    });
    let waited = lanes.iter().map(|lane| lane.stream.wait()).fold(Ok(()), Result::and);
    main.enter().and(started).and(waited)
}

impl<V: Vendor> Streams<V> {
    pub(super) fn transfer(&self, from: Span, to: Span) -> Result<Transfer<V::Stream>> {
        use Place::{Device, Pageable, Peer, Pinned};
        let (to, places) = (Span { bytes: from.bytes, ..to }, [from.buffer.place(), to.buffer.place()]);
        let at = |span| address(&self.buffers, span);
        let owned = |span: Span| Ok::<_, Error>((at(span)?, self.side(span.buffer.place())?.owner()));
        let route = match places {
            [Device, Device] | [Peer, Peer] => Route::Within { from: at(from)?, to: at(to)? },
            [Device, Peer] | [Peer, Device] => Route::Across { from: owned(from)?, to: owned(to)? },
            [Pinned | Pageable, Device] => Route::Up { from: self.host.address(from)?.cast(), to: at(to)? },
            [Device, Pinned | Pageable] => Route::Down { from: at(from)?, to: self.host.address(to)?.cast() },
            _ => return Err(Error::no_route(places)),
        };
        Ok(Transfer { route, bytes: from.bytes as usize, is_pageable: places.contains(&Pageable) })
    }

    pub(super) fn lanes(&self, steps: &[Step]) -> Result<Vec<Lane<V::Stream>>> {
        let lane = |step: &Step| {
            let (from, to) = step.as_copy()?;
            Ok(Lane { transfer: self.transfer(from, to)?, stream: self.side(from.buffer.place())?.another()? })
        };
        let lanes = steps.iter().map(lane).collect();
        self.stream.enter().and(lanes)
    }
}

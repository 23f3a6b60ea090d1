//! Copies between any two places, one at a time or several at once.

use std::{ffi::c_void, thread};

use cudarc::driver::sys;

use super::{
    Cuda, address,
    driver::{Context, explain},
};
use crate::{Error, Place, Result, Span, Step};

#[derive(Clone, Copy)]
enum Route {
    Within { from: u64, to: u64 },
    Up { from: *const c_void, to: u64 },
    Down { from: u64, to: *mut c_void },
    Across { from: (u64, sys::CUcontext), to: (u64, sys::CUcontext) },
}

pub(super) struct Transfer {
    route: Route,
    bytes: usize,
    /// The driver then stages the bytes in the calling thread, and waits for the stream as it goes.
    pub is_pageable: bool,
}

impl Transfer {
    pub fn within(from: u64, to: u64, bytes: u64) -> Self {
        Self { route: Route::Within { from, to }, bytes: bytes as usize, is_pageable: false }
    }

    pub fn enqueue(&self, context: &Context) -> Result<()> {
        let (bytes, stream) = (self.bytes, context.stream);
        // SAFETY: both ranges were found inside buffers, and freeing one waits and drops the commands.
        let status = unsafe {
            match self.route {
                Route::Within { from, to } => sys::cuMemcpyDtoDAsync_v2(to, from, bytes, stream),
                Route::Up { from, to } => sys::cuMemcpyHtoDAsync_v2(to, from, bytes, stream),
                Route::Down { from, to } => sys::cuMemcpyDtoHAsync_v2(to, from, bytes, stream),
                Route::Across { from, to } => sys::cuMemcpyPeerAsync(to.0, to.1, from.0, from.1, bytes, stream),
            }
        };
        status.result().map_err(explain("copying"))
    }
}

/// A copy with a stream of its own, on the device that sends, if one does.
pub(super) struct Lane {
    transfer: Transfer,
    context: Context,
}

// SAFETY: any thread may call the driver, and a lane enters its context first.
unsafe impl Sync for Lane {}

impl Lane {
    fn start(&self) -> Result<()> {
        self.context.enter().and_then(|()| self.transfer.enqueue(&self.context))
    }
}

/// Starts them all, once the main stream is idle, and returns when they have ended.
pub(super) fn together(lanes: &[Lane], main: &Context) -> Result<()> {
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
    let waited = lanes.iter().map(|lane| lane.context.wait()).fold(Ok(()), Result::and);
    main.enter().and(started).and(waited)
}

impl Cuda {
    pub(super) fn transfer(&self, from: Span, to: Span) -> Result<Transfer> {
        use Place::{Device, Pageable, Peer, Pinned};
        let (to, places) = (Span { bytes: from.bytes, ..to }, [from.buffer.place(), to.buffer.place()]);
        let at = |span| address(&self.buffers, span);
        let owned = |span: Span| Ok::<_, Error>((at(span)?, self.side(span.buffer.place())?.context));
        let route = match places {
            [Device, Device] | [Peer, Peer] => Route::Within { from: at(from)?, to: at(to)? },
            [Device, Peer] | [Peer, Device] => Route::Across { from: owned(from)?, to: owned(to)? },
            [Pinned | Pageable, Device] => Route::Up { from: self.host.address(from)?.cast(), to: at(to)? },
            [Device, Pinned | Pageable] => Route::Down { from: at(from)?, to: self.host.address(to)?.cast() },
            _ => return Err(Error::no_route(places)),
        };
        Ok(Transfer { route, bytes: from.bytes as usize, is_pageable: places.contains(&Pageable) })
    }

    pub(super) fn lanes(&self, steps: &[Step]) -> Result<Vec<Lane>> {
        let lane = |step: &Step| {
            let (from, to) = step.as_copy()?;
            Ok(Lane { transfer: self.transfer(from, to)?, context: self.side(from.buffer.place())?.another()? })
        };
        let lanes = steps.iter().map(lane).collect();
        self.context.enter().and(lanes)
    }
}

//! Allocates, fills, reads and copies buffers: the device's, its peer's and the host's.
//!
//! A buffer is on whichever device wrote it last, and the driver moves it when another needs it. A copy between devices
//! therefore goes to the receiver's queue, where it has to fetch what the sender wrote.

use ocl::core::{self, CommandQueue, Event, Mem, MemFlags};

use super::driver::{NO_WAIT, Pinned, Queues, explain};
use crate::{
    Buffer, Place, Result, Span,
    memory::{Buffers, Staging},
};

pub(super) struct Memory {
    pub buffers: Buffers<Mem>,
    staging: Staging<Pinned>,
    pub queues: Queues,
}

/// # Safety
/// `bytes` is left as it is until the queue has been waited for.
unsafe fn upload(queue: &CommandQueue, to: &Mem, offset: u64, bytes: &[u8], done: Option<&mut Event>) -> Result<()> {
    if bytes.is_empty() {
        return Ok(());
    }
    // SAFETY: the caller sees to it.
    unsafe { core::enqueue_write_buffer(queue, to, false, offset as usize, bytes, NO_WAIT, done) }
        .map_err(explain("uploading"))
}

/// # Safety
/// `to` is left alone until the queue has been waited for.
unsafe fn download(
    queue: &CommandQueue,
    from: &Mem,
    offset: u64,
    to: &mut [u8],
    done: Option<&mut Event>,
) -> Result<()> {
    if to.is_empty() {
        return Ok(());
    }
    // SAFETY: the caller sees to it.
    unsafe { core::enqueue_read_buffer(queue, from, false, offset as usize, to, NO_WAIT, done) }
        .map_err(explain("downloading"))
}

impl Memory {
    pub fn new(queues: Queues) -> Self {
        Self { buffers: Buffers::new(), staging: Staging::new(), queues }
    }

    pub fn alloc(&mut self, bytes: u64, at: Place) -> Result<Buffer> {
        let (context, _) = (&self.queues.context, self.queues.of(at)?);
        match at {
            Place::Device | Place::Peer => {
                // SAFETY: no host memory is lent to the buffer.
                let memory =
                    unsafe { core::create_buffer::<_, u8>(context, MemFlags::READ_WRITE, bytes as usize, None) };
                Ok(self.buffers.device.insert(
                    at,
                    memory.map_err(explain(&format!("allocating {bytes} bytes")))?,
                    bytes,
                ))
            }
            Place::Pinned => self.buffers.alloc_on_host(bytes, at, |bytes| self.queues.pin(bytes)),
            Place::Pageable => self.buffers.alloc_pageable(bytes),
        }
    }

    pub fn fill(&mut self, to: Span, pattern: [u8; 8]) -> Result<()> {
        if to.place().is_host() {
            return self.buffers.fill_on_host(to, pattern);
        }
        let (queue, memory) = (self.queues.of(to.place())?, self.buffers.device.get(to)?);
        let (word, first, words) = (u64::from_ne_bytes(pattern), to.offset as usize / 8, to.bytes as usize / 8);
        if words > 0 {
            core::enqueue_fill_buffer(queue, memory, word, first, words, NO_WAIT, None::<&mut Event>, None)
                .map_err(explain("filling"))?;
        }
        let rest = to.buffer.span(to.offset + 8 * words as u64, to.bytes % 8);
        if rest.bytes == 0 {
            Ok(())
        } else {
            self.store(rest, &mut |into| into.copy_from_slice(&pattern[..into.len()]))
        }
    }

    pub fn store(&mut self, to: Span, make: &mut dyn FnMut(&mut [u8])) -> Result<()> {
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

    pub fn fetch(&mut self, from: Span) -> Result<&[u8]> {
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

    /// Enqueues a copy. The caller waits for the queue before the host touches either end.
    pub fn copy(&self, queue: &CommandQueue, from: Span, to: Span, done: Option<&mut Event>) -> Result<()> {
        use Place::{Device, Pageable, Peer, Pinned};
        let (to, bytes, buffers) = (to.with_bytes(from.bytes), from.bytes as usize, &self.buffers);
        match [from.place(), to.place()] {
            [Device | Peer, Device | Peer] => {
                let (source, target) = (buffers.device.get(from)?, buffers.device.get(to)?);
                let [from, to] = [from.offset as usize, to.offset as usize];
                core::enqueue_copy_buffer::<u8, _, _, _>(queue, source, target, from, to, bytes, NO_WAIT, done)
                    .map_err(explain("copying"))
            }
            [Pinned | Pageable, Device] => {
                // SAFETY: the bytes are inside a buffer, and a run waits before the host touches them.
                unsafe { upload(queue, buffers.device.get(to)?, to.offset, &*buffers.host_pointer(from)?, done) }
            }
            [Device, Pinned | Pageable] => {
                // SAFETY: as for an upload.
                unsafe {
                    download(queue, buffers.device.get(from)?, from.offset, &mut *buffers.host_pointer(to)?, done)
                }
            }
            places => Err(Place::no_route(places)),
        }
    }
}

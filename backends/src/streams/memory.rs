//! Allocates, fills and reads buffers: the device's, its peer's and the host's.

use super::{
    driver::{Address, Route},
    stream::{Pinned, Stream},
};
use crate::{
    Buffer, DeviceId, Error, Place, Result, Span,
    memory::{Buffers, Staging, doublings},
    toolchain::Owned,
};

pub(crate) struct Streams {
    peer: Option<Stream>,
    /// The stream that plans run on.
    pub main: Stream,
}

impl Streams {
    /// The stream of the device that a place's memory belongs to.
    pub fn of(&self, place: Place) -> Result<&Stream> {
        if place == Place::Peer { self.peer.as_ref().ok_or_else(Error::no_peer) } else { Ok(&self.main) }
    }

    pub fn enter(&self, place: Place) -> Result<&Stream> {
        self.of(place).and_then(|stream| stream.enter().map(|()| stream))
    }

    fn wait(&self) -> Result<()> {
        self.peer.iter().chain([&self.main]).try_for_each(Stream::wait)
    }

    /// Waits for both devices, and leaves the main stream entered.
    pub fn settle(&self) -> Result<()> {
        self.main.enter().and_then(|()| self.wait())
    }
}

pub(crate) struct Memory {
    pub buffers: Buffers<Owned<Address>>,
    staging: Staging<Pinned>,
    /// The streams come last, so that they are dropped after all that they have made.
    pub streams: Streams,
}

impl Memory {
    pub fn new(main: Stream) -> Self {
        Self { buffers: Buffers::new(), staging: Staging::new(), streams: Streams { peer: None, main } }
    }

    /// Where a span starts, once it is known to lie inside a buffer on a device.
    pub fn address(&self, span: Span) -> Result<Address> {
        Ok(self.buffers.device.get(span)?.raw() + span.offset as usize)
    }

    pub fn alloc(&mut self, bytes: u64, at: Place) -> Result<Buffer> {
        let stream = self.streams.enter(at)?;
        match at {
            Place::Device | Place::Peer => Ok(self.buffers.device.insert(at, stream.alloc(bytes)?, bytes)),
            Place::Pinned => self.buffers.alloc_on_host(bytes, at, |bytes| stream.pin(bytes)),
            Place::Pageable => self.buffers.alloc_pageable(bytes),
        }
    }

    pub fn set_peer(&mut self, peer: Option<DeviceId>) -> Result<()> {
        // Staging that grew for a copy to the peer belongs to the peer's context, and would go with it.
        if self.streams.peer.is_some() {
            self.staging = Staging::new();
        }
        let main = &self.streams.main;
        let open = |peer: DeviceId| {
            let peer = Stream::new(main.driver, main.driver.vendor.device(peer.index)?)?;
            peer.enable_peer_access(main).and_then(|()| main.enable_peer_access(&peer)).map(|()| peer)
        };
        self.streams.peer = peer.map(open).transpose()?;
        Ok(())
    }

    pub fn fill(&mut self, to: Span, pattern: [u8; 8]) -> Result<()> {
        if to.place().is_host() {
            return self.buffers.fill_on_host(to, pattern);
        }
        let (stream, start) = (self.streams.enter(to.place())?, self.address(to)?);
        // SAFETY: the words are inside the span, which is inside a buffer.
        let set = |at, word, bytes: u64| unsafe { stream.set_words(at, word, bytes as usize / 4) };
        let [even, odd]: [u32; 2] = bytemuck::cast(pattern);
        if even == odd || to.bytes < 8 {
            return set(start, even, to.bytes);
        }
        // The drivers set nothing wider than 32 bits.
        set(start, even, 4).and_then(|()| set(start + 4, odd, 4))?;
        doublings(8, to.bytes, u64::MAX).try_for_each(|(at, bytes)| {
            // SAFETY: both ends are inside the span.
            unsafe { stream.copy(Route::Within { from: start, to: start + at as usize }, bytes as usize) }
        })
    }

    pub fn store(&mut self, to: Span, make: &mut dyn FnMut(&mut [u8])) -> Result<()> {
        if to.place().is_host() {
            return self.buffers.host_bytes(to).map(make);
        }
        let (stream, at) = (self.streams.enter(to.place())?, self.address(to)?);
        let bytes = self.staging.idle(to.bytes, |room| stream.pin(room))?;
        make(bytes);
        self.streams.wait()?;
        // SAFETY: the range is inside a buffer, and the bytes are not touched again before a wait.
        unsafe { stream.copy(Route::Upload { from: bytes.as_ptr().cast(), to: at }, bytes.len()) }?;
        self.staging.swap();
        Ok(())
    }

    pub fn fetch(&mut self, from: Span) -> Result<&[u8]> {
        if from.place().is_host() {
            return Ok(self.buffers.host_bytes(from)?);
        }
        let (stream, at) = (self.streams.enter(from.place())?, self.address(from)?);
        let bytes = self.staging.idle(from.bytes, |room| stream.pin(room))?;
        // SAFETY: the range is inside a buffer, and `bytes` outlives the wait.
        unsafe { stream.copy(Route::Download { from: at, to: bytes.as_mut_ptr().cast() }, bytes.len()) }?;
        stream.wait()?;
        Ok(bytes)
    }
}

//! Allocates, fills and reads buffers: the device's, its peer's and the host's.

use super::{Route, Stream, Streams, Vendor, address};
use crate::{Buffer, Error, Place, Result, Span, staging::doublings};

/// The stream of the device that a place's memory belongs to.
fn side<'a, S>(own: &'a S, peer: &'a Option<S>, place: Place) -> Result<&'a S> {
    if place == Place::Peer { peer.as_ref().ok_or_else(Error::no_peer) } else { Ok(own) }
}

impl<V: Vendor> Streams<V> {
    pub(super) fn side(&self, place: Place) -> Result<&V::Stream> {
        side(&self.stream, &self.peer, place)
    }

    /// Waits for both devices, and leaves the stream of `place` entered.
    pub(super) fn settle(&self, place: Place) -> Result<()> {
        self.side(place)?.enter()?;
        self.peer.iter().chain([&self.stream]).try_for_each(Stream::wait)
    }

    pub(super) fn allocate(&mut self, bytes: u64, at: Place) -> Result<Buffer> {
        let stream = side(&self.stream, &self.peer, at)?;
        stream.enter()?;
        match at {
            Place::Device | Place::Peer => Ok(self.buffers.insert_at(at, stream.alloc(bytes)?, bytes)),
            Place::Pinned => self.host.alloc(bytes, at, |bytes| stream.pin(bytes)),
            Place::Pageable => self.host.pageable(bytes),
        }
    }

    pub(super) fn repeat(&self, to: Span, pattern: [u8; 8]) -> Result<()> {
        let (stream, start) = (self.side(to.buffer.place())?, address(&self.buffers, to)?);
        stream.enter()?;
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
            unsafe { stream.copy(Route::Within { from: start, to: start + at }, bytes as usize) }
        })
    }

    pub(super) fn upload(&mut self, to: Span, make: &mut dyn FnMut(&mut [u8])) -> Result<()> {
        let stream = side(&self.stream, &self.peer, to.buffer.place())?;
        stream.enter()?;
        let (at, bytes) = (address(&self.buffers, to)?, self.staging.idle(to.bytes, |room| stream.pin(room))?);
        make(bytes);
        self.peer.iter().chain([&self.stream]).try_for_each(Stream::wait)?;
        // SAFETY: the range is inside a buffer, and the bytes are not touched again before a wait.
        unsafe { stream.copy(Route::Up { from: bytes.as_ptr().cast(), to: at }, bytes.len()) }?;
        self.staging.swap();
        Ok(())
    }

    pub(super) fn download(&mut self, from: Span) -> Result<&[u8]> {
        let stream = side(&self.stream, &self.peer, from.buffer.place())?;
        stream.enter()?;
        let (at, bytes) = (address(&self.buffers, from)?, self.staging.idle(from.bytes, |room| stream.pin(room))?);
        // SAFETY: the range is inside a buffer, and `bytes` outlives the wait.
        unsafe { stream.copy(Route::Down { from: at, to: bytes.as_mut_ptr().cast() }, bytes.len()) }?;
        stream.wait()?;
        Ok(bytes)
    }
}

//! The one interface through which every API is driven.

use crate::{
    Activity, Buffer, Counters, DeviceId, Error, Functions, Kind, Place, Plan, Result, Run, STAGING_BYTES, Slot, Span,
    Step, Timing,
};

/// An open device. It holds buffers, and one loaded plan in each [`Slot`].
pub trait Backend {
    /// Allocates a buffer, whose contents are unspecified.
    fn alloc_at(&mut self, bytes: u64, at: Place) -> Result<Buffer>;

    fn alloc(&mut self, bytes: u64) -> Result<Buffer> {
        self.alloc_at(bytes, Place::Device)
    }

    /// Opens another device of the API as [`Place::Peer`], or lets go of it. No buffer may be alive.
    fn set_peer(&mut self, peer: Option<DeviceId>) -> Result<()> {
        peer.map_or(Ok(()), |peer| {
            Err(Error::Unsupported(format!("crossflop cannot copy between devices under {}", peer.api)))
        })
    }

    /// Frees a buffer and unloads every plan, since one may point into the buffer.
    fn free(&mut self, buffer: Buffer);

    /// Repeats the pattern over the span, at the device's own speed. The offset is a multiple of 8,
    /// and the length of 4. The call may return before the device is done, but later calls see the bytes.
    fn fill(&mut self, to: Span, pattern: [u8; 8]) -> Result<()>;

    /// Has `make` write every byte of a span of at most [`STAGING_BYTES`], in memory that the device reads directly.
    /// The call may return before the device has the bytes, but later calls see them.
    ///
    /// Offset and length are multiples of 4. The bytes are aligned as the offset is, up to 8.
    fn store(&mut self, to: Span, make: &mut dyn FnMut(&mut [u8])) -> Result<()>;

    /// Reads a span back, within the same limits as [`Backend::store`].
    fn fetch(&mut self, from: Span) -> Result<&[u8]>;

    /// Stores any number of bytes that the host already has.
    fn write(&mut self, to: Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        let mut parts = (offset..).step_by(STAGING_BYTES as usize).zip(bytes.chunks(STAGING_BYTES as usize));
        parts.try_for_each(|(at, part)| {
            self.store(to.span(at, part.len() as u64), &mut |into| into.copy_from_slice(part))
        })
    }

    /// Fetches any number of bytes, for the host to keep.
    fn read(&mut self, from: Buffer, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let mut parts = (offset..).step_by(STAGING_BYTES as usize).zip(bytes.chunks_mut(STAGING_BYTES as usize));
        parts.try_for_each(|(at, part)| self.fetch(from.span(at, part.len() as u64)).map(|it| part.copy_from_slice(it)))
    }

    /// Compiles the steps' programs on all cores and opens their libraries, so that [`Backend::load`] will
    /// be quick. The steps' spans are not looked at, and any error is left for `load` to find.
    fn precompile(&mut self, _steps: &[Step]) {}

    /// Compiles and binds all that the plan needs, so that [`Backend::run`] only enqueues.
    fn load_into(&mut self, slot: Slot, plan: &Plan) -> Result<()>;

    fn load(&mut self, plan: &Plan) -> Result<()> {
        self.load_into(Slot::Timed, plan)
    }

    /// Where a library offers several kernels for a step of the plan, times them in such runs and keeps the fastest.
    /// That writes the outputs. Without a search, the step runs the library's first choice.
    fn search(&mut self, _how: Run) -> Result<()> {
        Ok(())
    }

    /// Restores, flushes and waits; then executes the plan's steps, timed.
    fn run(&mut self, how: Run) -> Result<Timing>;

    /// The calls that time a function of the caller's, under an API whose memory other libraries can use.
    fn functions(&mut self) -> Result<&mut dyn Functions> {
        Err(Error::Unsupported("a function cannot share this API's memory".into()))
    }

    /// The bytes that could be allocated now on the device, which is of this kind. Not every API tells.
    fn free_memory(&self, kind: Kind) -> Option<u64> {
        (kind != Kind::Discrete).then(crate::available_memory).flatten()
    }

    /// Says why the two calls below cannot work, without attaching a profiler.
    fn can_profile(&self) -> Result<()> {
        Err(no_profiler())
    }

    /// Restores and flushes; then executes the plan's steps once, under the vendor's profiler. The profiler
    /// stays attached, so the process is no longer fit to time anything.
    fn trace(&mut self, _flushes: u32) -> Result<Vec<Activity>> {
        Err(no_profiler())
    }

    /// Does what [`Backend::trace`] does, as often as it takes to read the counters of the plan's `kernels`.
    fn read_counters(&mut self, _flushes: u32, _kernels: usize) -> Result<Vec<Counters>> {
        Err(no_profiler())
    }
}

pub(crate) fn no_profiler() -> Error {
    Error::Unsupported("crossflop has no profiler for this API".into())
}

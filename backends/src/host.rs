//! Buffers in the host's memory, which a backend keeps beside its device's for plans to copy from and to.

use std::{any::Any, ops::DerefMut, sync::LazyLock};

use crate::{
    Buffer, Error, Place, Result, Run, Span,
    buffers::Buffers,
    cpu::{self, Pages},
};

const FEW_PAGES: u64 = 16 << 10;

/// A driver writes through addresses that it was given earlier, so all access starts from one pointer.
struct Region {
    start: *mut u8,
    _owner: Box<dyn Any>,
}

pub(crate) struct HostMemory {
    buffers: Buffers<Region>,
    /// Twice the host's last cache, for as long as a pageable buffer of more than `FEW_PAGES` is in use.
    ballast: Option<Pages>,
}

impl HostMemory {
    pub fn new() -> Self {
        Self { buffers: Buffers::new(), ballast: None }
    }

    /// The bytes of what `make` returns stay where they are when it is moved.
    pub fn alloc<T: DerefMut<Target = [u8]> + 'static>(
        &mut self,
        bytes: u64,
        at: Place,
        make: impl FnOnce(u64) -> Result<T>,
    ) -> Result<Buffer> {
        if let Some(free) = cpu::available_memory().filter(|&free| free < bytes) {
            return Err(Error::Unsupported(format!("needs {bytes} bytes of host memory; what is free is {free}")));
        }
        let mut owner = Box::new(make(bytes)?);
        Ok(self.buffers.insert_at(at, Region { start: owner.as_mut_ptr(), _owner: owner }, bytes))
    }

    pub fn pageable(&mut self, bytes: u64) -> Result<Buffer> {
        static CACHE_BYTES: LazyLock<u64> = LazyLock::new(|| cpu::device().cache_bytes.unwrap_or(64 << 20));
        // A copy of a few pages is a matter of latency, and a flush would evict the driver's own code.
        let ballast =
            (self.ballast.is_none() && bytes > FEW_PAGES).then(|| Pages::new(2 * *CACHE_BYTES)).transpose()?;
        let buffer = self.alloc(bytes, Place::Pageable, Pages::new)?;
        self.ballast = self.ballast.take().or(ballast);
        Ok(buffer)
    }

    pub fn free(&mut self, buffer: Buffer) {
        self.buffers.remove(buffer);
        self.ballast.take_if(|_| self.buffers.is_empty());
    }

    /// Good until the buffer is freed.
    pub fn address(&self, span: Span) -> Result<*mut u8> {
        Ok(self.buffers.get(span)?.start.wrapping_add(span.offset as usize))
    }

    pub fn bytes(&mut self, span: Span) -> Result<&mut [u8]> {
        // SAFETY: the span is inside its region. Only a run hands that to a driver, and it waits.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.address(span)?, span.bytes as usize) })
    }

    pub fn fill(&mut self, span: Span, pattern: [u8; 8]) -> Result<()> {
        self.bytes(span).map(|bytes| cpu::fill(bytes, pattern))
    }

    /// A processor copies pageable memory, so a cold start has to empty the host's caches too.
    pub fn flush_along_with(&mut self, how: Run) {
        if let Some(ballast) = self.ballast.as_mut().filter(|_| how.flushes > 0) {
            cpu::write_cache_lines(ballast);
            cpu::read_cache_lines(ballast);
        }
    }
}

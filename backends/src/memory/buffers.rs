//! A GPU backend's buffers: the device's, and those in the host's memory that plans copy from and to.

use std::{any::Any, ops::DerefMut, sync::LazyLock};

use super::{Pages, Table, fill, read_cache_lines, write_cache_lines};
use crate::{Buffer, Device, Error, Place, Result, Span, available_memory};

/// A copy of no more than this is a matter of latency, and a flush of the host's caches would evict the driver's code.
const FEW_PAGES: u64 = 16 << 10;

/// Host memory. A driver writes through addresses that it was given earlier, so all access starts from one pointer.
struct Region {
    start: *mut u8,
    _owner: Box<dyn Any>,
}

pub(crate) struct Buffers<T> {
    pub device: Table<T>,
    host: Table<Region>,
    /// Twice the host's last cache, for as long as a pageable buffer of more than [`FEW_PAGES`] is in use.
    flush_area: Option<Pages>,
}

impl<T> Buffers<T> {
    pub fn new() -> Self {
        Self { device: Table::new(), host: Table::new(), flush_area: None }
    }

    /// The bytes of what `alloc` returns have to stay where they are when it is moved.
    pub fn alloc_on_host<Owner: DerefMut<Target = [u8]> + 'static>(
        &mut self,
        bytes: u64,
        at: Place,
        alloc: impl FnOnce(u64) -> Result<Owner>,
    ) -> Result<Buffer> {
        if let Some(free) = available_memory().filter(|&free| free < bytes) {
            return Err(Error::Unsupported(format!("needs {bytes} bytes of host memory; what is free is {free}")));
        }
        let mut owner = Box::new(alloc(bytes)?);
        Ok(self.host.insert(at, Region { start: owner.as_mut_ptr(), _owner: owner }, bytes))
    }

    pub fn alloc_pageable(&mut self, bytes: u64) -> Result<Buffer> {
        static CACHE_BYTES: LazyLock<u64> = LazyLock::new(|| Device::host().cache_bytes.unwrap_or(64 << 20));
        let needs_area = self.flush_area.is_none() && bytes > FEW_PAGES;
        let area = needs_area.then(|| Pages::new(2 * *CACHE_BYTES)).transpose()?;
        let buffer = self.alloc_on_host(bytes, Place::Pageable, Pages::new)?;
        self.flush_area = self.flush_area.take().or(area);
        Ok(buffer)
    }

    /// Frees a buffer of the host's, or hands back the memory of one of the device's.
    pub fn remove(&mut self, buffer: Buffer) -> Option<T> {
        self.host.remove(buffer);
        self.flush_area.take_if(|_| self.host.is_empty());
        self.device.remove(buffer)
    }

    /// The pointer is good until the buffer is freed.
    pub fn host_pointer(&self, span: Span) -> Result<*mut [u8]> {
        let start = self.host.get(span)?.start.wrapping_add(span.offset as usize);
        Ok(std::ptr::slice_from_raw_parts_mut(start, span.bytes as usize))
    }

    pub fn host_bytes(&mut self, span: Span) -> Result<&mut [u8]> {
        // SAFETY: the span is inside its region. Only a run hands that to a driver, and it waits.
        Ok(unsafe { &mut *self.host_pointer(span)? })
    }

    pub fn fill_on_host(&mut self, span: Span, pattern: [u8; 8]) -> Result<()> {
        self.host_bytes(span).map(|bytes| fill(bytes, pattern))
    }

    /// A processor copies pageable memory, so a run that flushes the device's caches has to flush the host's too.
    pub fn flush_host_caches(&mut self, flushes: u32) {
        if let Some(area) = self.flush_area.as_mut().filter(|_| flushes > 0) {
            write_cache_lines(area);
            read_cache_lines(area);
        }
    }
}

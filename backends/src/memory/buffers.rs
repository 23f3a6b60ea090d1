//! The tables in which a backend keeps the memory that each [`Buffer`] stands for.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Mutex},
};

use super::host::{HostMemory, Pages, fill, read_cache_lines, write_cache_lines};
use crate::{Buffer, Device, Error, Place, Result, Span, available_memory, toolchain::lock};

/// A copy of no more than this is a matter of latency, and a flush of the host's caches would evict the driver's code.
const FEW_PAGES: u64 = 16 << 10;

/// Takes over a buffer's memory when the buffer is freed, and frees it when its own last copy is dropped.
pub(crate) type Keeper<T> = Arc<Mutex<Option<T>>>;

pub(crate) struct Table<T> {
    issued: u64,
    /// Each buffer's memory, and its size in bytes.
    live: HashMap<Buffer, (T, u64)>,
    keepers: HashMap<Buffer, Keeper<T>>,
}

fn outside(span: Span) -> Error {
    Error::Failed(format!("{span:?} is not inside a live buffer"))
}

impl<T> Table<T> {
    pub fn new() -> Self {
        Self { issued: 0, live: HashMap::new(), keepers: HashMap::new() }
    }

    pub fn insert(&mut self, place: Place, memory: T, bytes: u64) -> Buffer {
        self.issued += 1;
        self.live.insert(Buffer(place, self.issued), (memory, bytes));
        Buffer(place, self.issued)
    }

    /// Hands back the buffer's memory, unless it has a keeper.
    pub fn remove(&mut self, buffer: Buffer) -> Option<T> {
        let (memory, _) = self.live.remove(&buffer)?;
        match self.keepers.remove(&buffer) {
            Some(keeper) => lock(&keeper).replace(memory),
            None => Some(memory),
        }
    }

    pub fn keeper(&mut self, buffer: Buffer) -> Keeper<T> {
        Arc::clone(self.keepers.entry(buffer).or_default())
    }

    /// The memory behind a span, once the span is known to lie inside it.
    pub fn get(&self, span: Span) -> Result<&T> {
        let found = self.live.get(&span.buffer).filter(|(_, size)| span.is_within(*size));
        found.map(|(memory, _)| memory).ok_or_else(|| outside(span))
    }

    pub fn get_mut(&mut self, span: Span) -> Result<&mut T> {
        let found = self.live.get_mut(&span.buffer).filter(|(_, size)| span.is_within(*size));
        found.map(|(memory, _)| memory).ok_or_else(|| outside(span))
    }
}

impl<T> Drop for Table<T> {
    fn drop(&mut self) {
        for buffer in Vec::from_iter(self.keepers.keys().copied()) {
            self.remove(buffer);
        }
    }
}

/// A GPU backend's buffers: the device's, and those in the host's memory that plans copy from and to.
pub(crate) struct Buffers<T> {
    pub device: Table<T>,
    host: Table<HostMemory>,
    /// Twice the host's last cache, for as long as a pageable buffer of more than [`FEW_PAGES`] is in use.
    flush_area: Option<Pages>,
}

impl<T> Buffers<T> {
    pub fn new() -> Self {
        Self { device: Table::new(), host: Table::new(), flush_area: None }
    }

    pub fn alloc_on_host(
        &mut self,
        bytes: u64,
        at: Place,
        alloc: impl FnOnce(u64) -> Result<HostMemory>,
    ) -> Result<Buffer> {
        if let Some(free) = available_memory().filter(|&free| free < bytes) {
            return Err(Error::Unsupported(format!("needs {bytes} bytes of host memory; what is free is {free}")));
        }
        Ok(self.host.insert(at, alloc(bytes)?, bytes))
    }

    pub fn alloc_pageable(&mut self, bytes: u64) -> Result<Buffer> {
        static CACHE_BYTES: LazyLock<u64> = LazyLock::new(|| Device::host().cache_bytes.unwrap_or(64 << 20));
        let needs_area = self.flush_area.is_none() && bytes > FEW_PAGES;
        let area = needs_area.then(|| Pages::new(2 * *CACHE_BYTES)).transpose()?;
        let buffer = self.alloc_on_host(bytes, Place::Pageable, HostMemory::pageable)?;
        self.flush_area = self.flush_area.take().or(area);
        Ok(buffer)
    }

    /// Frees a buffer of the host's, or hands back the memory of one of the device's.
    pub fn remove(&mut self, buffer: Buffer) -> Option<T> {
        self.host.remove(buffer);
        self.flush_area.take_if(|_| self.host.live.is_empty());
        self.device.remove(buffer)
    }

    /// The pointer is good until the buffer is freed.
    pub fn host_pointer(&self, span: Span) -> Result<*mut [u8]> {
        let start = self.host.get(span)?.start().wrapping_add(span.offset as usize);
        Ok(std::ptr::slice_from_raw_parts_mut(start, span.bytes as usize))
    }

    pub fn host_bytes(&mut self, span: Span) -> Result<&mut [u8]> {
        // SAFETY: the span is inside its buffer. Only a run hands that to a driver, and it waits.
        Ok(unsafe { &mut *self.host_pointer(span)? })
    }

    pub fn fill_on_host(&mut self, span: Span, pattern: [u8; 8]) -> Result<()> {
        self.host_bytes(span).map(|bytes| fill(bytes, pattern))
    }

    /// A processor copies pageable memory, so a run that flushes the device's caches has to flush the host's too.
    pub fn flush_host_caches(&mut self, flushes: u32) {
        if let Some(area) = self.flush_area.as_mut().filter(|_| flushes > 0).map(Pages::all) {
            write_cache_lines(area);
            read_cache_lines(area);
        }
    }
}

#[test]
fn a_span_outside_its_buffer_or_in_a_freed_one_is_refused() {
    let mut table = Table::new();
    let buffer = table.insert(Place::Device, "memory", 64);
    assert_eq!(table.get(buffer.span(60, 4)), Ok(&"memory"));
    assert!(table.get(buffer.span(60, 8)).is_err());
    assert!(table.get(buffer.span(u64::MAX, 8)).is_err());
    table.remove(buffer);
    table.insert(Place::Device, "other", 64);
    assert!(table.get(buffer.span(0, 4)).is_err());
}

#[test]
fn memory_that_has_a_keeper_outlives_its_buffer_and_its_table() {
    let (mut table, memory) = (Table::new(), Arc::new(()));
    let buffers = [(); 2].map(|()| table.insert(Place::Device, Arc::clone(&memory), 64));
    let keepers = buffers.map(|buffer| table.keeper(buffer));
    table.remove(buffers[0]);
    drop(table);
    assert_eq!(Arc::strong_count(&memory), 3);
    drop(keepers);
    assert_eq!(Arc::strong_count(&memory), 1);
}

//! The driver's calls that move memory and read the clock.

use std::time::Duration;

use cudarc::driver::{result, sys};

use super::driver::{Context, Event, Memory, Pinned, explain};
use crate::{
    Result,
    streams::{Allocation, Route, Stream},
};

impl Allocation for Memory {
    fn address(&self) -> u64 {
        self.0
    }
}

impl Stream for Context {
    type Owner = sys::CUcontext;
    type Memory = Memory;
    type Pinned = Pinned;
    type Event = Event;

    fn open(index: usize) -> Result<Self> {
        Self::new(result::device::get(index as i32).map_err(explain("opening the device"))?)
    }

    fn another(&self) -> Result<Self> {
        Self::new(self.device)
    }

    fn owner(&self) -> sys::CUcontext {
        self.context
    }

    fn reach(&self, other: &Self) -> Result<()> {
        self.enter()?;
        if !super::devices::reaches(self.device, other.device).map_err(explain("asking about peer access"))? {
            return Ok(());
        }
        // SAFETY: both contexts are retained.
        match unsafe { sys::cuCtxEnablePeerAccess(other.context, 0) } {
            sys::CUresult::CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED => Ok(()),
            status => status.result().map_err(explain("enabling peer access")),
        }
    }

    fn enter(&self) -> Result<()> {
        self.entrance()()
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the stream lives as long as `self`.
        unsafe { result::stream::synchronize(self.stream) }.map_err(explain("waiting for the device"))
    }

    fn alloc(&self, bytes: u64) -> Result<Memory> {
        Memory::new(bytes)
    }

    fn pin(&self, bytes: u64) -> Result<Pinned> {
        Pinned::new(bytes, sys::CU_MEMHOSTALLOC_PORTABLE)
    }

    fn free_memory(&self) -> Option<u64> {
        result::mem_get_info().ok().map(|(free, _)| free as u64)
    }

    unsafe fn copy(&self, route: Route<sys::CUcontext>, bytes: usize) -> Result<()> {
        let stream = self.stream;
        // SAFETY: the caller vouches for both ends.
        let status = unsafe {
            match route {
                Route::Within { from, to } => sys::cuMemcpyDtoDAsync_v2(to, from, bytes, stream),
                Route::Up { from, to } => sys::cuMemcpyHtoDAsync_v2(to, from, bytes, stream),
                Route::Down { from, to } => sys::cuMemcpyDtoHAsync_v2(to, from, bytes, stream),
                Route::Across { from, to } => sys::cuMemcpyPeerAsync(to.0, to.1, from.0, from.1, bytes, stream),
            }
        };
        status.result().map_err(explain("copying"))
    }

    unsafe fn zero(&self, at: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        unsafe { result::memset_d8_async(at, 0, bytes, self.stream) }.map_err(explain("filling"))
    }

    unsafe fn set_words(&self, at: u64, word: u32, words: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        unsafe { sys::cuMemsetD32Async(at, word, words, self.stream) }.result().map_err(explain("filling"))
    }

    fn event(&self) -> Result<Event> {
        Event::new()
    }

    fn record(&self, event: &Event) -> Result<()> {
        event.record(self)
    }

    fn between(&self, start: &Event, end: &Event) -> Result<Option<Duration>> {
        start.until(end)
    }
}

//! What it takes to time a function that does its own launching, such as one that is written in Python.

use std::{any::Any, sync::Arc};

use crate::{Result, Run, Span, Timing};

/// Bytes in the memory of a device or of the host, which stay allocated for as long as any copy of this lives.
#[derive(Clone)]
pub struct SharedMemory {
    start: usize,
    bytes: u64,
    _owner: Arc<dyn Any + Send + Sync>,
}

impl SharedMemory {
    /// # Safety
    /// So many bytes from the address `start` belong to `owner` until it is dropped.
    pub unsafe fn new(start: usize, bytes: u64, owner: impl Any + Send + Sync) -> Self {
        Self { start, bytes, _owner: Arc::new(owner) }
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.start < other.start + other.bytes as usize && other.start < self.start + self.bytes as usize
    }
}

/// Whether the device was kept waiting while a function launched its work, which keeps the host's time off its clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holding {
    Held,
    /// The hold ran out before the function returned, as it does if the function waits for the device.
    Expired,
    /// No hold was asked for, or the device is the host.
    NotWanted,
    /// The driver cannot make all its streams wait, so the host timed the function and a wait for the whole device.
    Unavailable,
}

/// A function's results, each with the span that it is copied to. They lie in the memory of the backend's device.
pub type Results = Vec<(SharedMemory, Span)>;

/// The part of a [`Backend`](crate::Backend) whose device other libraries in this process can use too.
pub trait Functions {
    /// Lends a span to another library. Freeing its buffer is put off until the last loan has ended.
    fn share(&mut self, span: Span) -> Result<SharedMemory>;

    /// Waits for all work on the device, whoever launched it, and then copies another library's memory.
    fn collect(&mut self, from: &SharedMemory, to: Span) -> Result<()>;

    /// Restores and flushes as a run does, and times one call of the function with all the work that it launches. Its
    /// results are copied as they are when the clock stops.
    fn call(&mut self, how: Run, function: &mut dyn FnMut() -> Results) -> Result<(Timing, Holding)>;
}

//! The one interface through which every API is driven.

use std::time::Duration;

use crate::{Buffer, Plan, Result, Span};

/// An open device. It holds buffers, and one loaded plan at a time.
pub trait Backend {
    /// The new buffer's contents are unspecified.
    fn alloc(&mut self, bytes: u64) -> Result<Buffer>;

    /// Also unloads the plan, which may point into the buffer.
    fn free(&mut self, buffer: Buffer);

    /// Returns when the bytes are on the device. Offset and length are multiples of 4.
    fn write(&mut self, to: Buffer, offset: u64, bytes: &[u8]) -> Result<()>;

    /// Offset and length are multiples of 4.
    fn read(&mut self, from: Buffer, offset: u64, bytes: &mut [u8]) -> Result<()>;

    /// Compiles and binds all that the plan needs, so that [`Backend::run`] only enqueues.
    fn load(&mut self, plan: &Plan) -> Result<()>;

    /// Restores, flushes and waits; then executes the plan's steps once, timed.
    fn run(&mut self, how: Run) -> Result<Timing>;

    /// The bytes that could be allocated now, where the API tells.
    fn free_memory(&self) -> Option<u64>;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Run<'a> {
    /// Memory to write before the timed steps, to push their data out of the caches.
    pub flush: &'a [Span],
}

/// One execution of a plan's steps, by two clocks.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// From before the first enqueue until the wait for the last step returned.
    pub host: Duration,
    /// By the device's clock. `None` if it has none, or if its stamps ran backwards.
    pub device: Option<Duration>,
}

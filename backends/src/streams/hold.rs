//! Holds the stream while the timed steps are enqueued, so that they run back to back and the
//! device's clock sees none of the host's launch latency.

use std::sync::atomic::{AtomicU32, Ordering};

use super::{Stream, Work};
use crate::Result;

/// A stream that is held takes about a thousand, and then blocks.
pub(super) const MOST_COMMANDS: usize = 512;

/// A hold ends by itself after about this long, in case a library waits for the stream while enqueuing.
pub(crate) const PATIENCE_NANOSECONDS: u64 = 200_000_000;

pub(crate) struct Hold<S: Stream> {
    kernel: Work<S>,
    flag: *mut u32,
    _page: S::Pinned,
}

impl<S: Stream> Hold<S> {
    /// `kernel` spins for as long as the word at the start of `page` is 0.
    pub fn new(kernel: Work<S>, mut page: S::Pinned) -> Self {
        Self { kernel, flag: page[..size_of::<u32>()].as_mut_ptr().cast(), _page: page }
    }

    fn set(&self, value: u32) {
        // SAFETY: the memory is page-aligned and ours until drop, and the host only stores atomically.
        unsafe { AtomicU32::from_ptr(self.flag) }.store(value, Ordering::SeqCst);
    }

    pub(super) fn during<T>(&self, stream: &S, enqueue: impl FnOnce() -> Result<T>) -> Result<T> {
        self.set(0);
        let outcome = (self.kernel)(stream).and_then(|()| enqueue());
        self.set(1);
        outcome
    }
}

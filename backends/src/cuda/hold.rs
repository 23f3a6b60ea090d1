//! Holds the stream while the timed steps are enqueued, so that they run back to back and the
//! device's clock sees none of the host's launch latency.

use std::sync::atomic::{AtomicU32, Ordering};

use cudarc::driver::{result, sys};

use super::driver::{Context, Launcher, Module, Shape, explain};
use crate::Result;

/// The hold ends by itself after this long, in case a library waits for the stream while enqueuing.
const PATIENCE_NANOSECONDS: u64 = 200_000_000;

/// A word of host memory that the device can read.
struct Flag(*mut u32);

impl Flag {
    fn set(&self, value: u32) {
        // SAFETY: the memory is page-aligned and ours until drop, and the host only stores atomically.
        unsafe { AtomicU32::from_ptr(self.0) }.store(value, Ordering::SeqCst);
    }
}

impl Drop for Flag {
    fn drop(&mut self) {
        // SAFETY: it came from `malloc_host`, and the driver waits for a kernel that still reads it.
        unsafe { result::free_host(self.0.cast()) }.ok();
    }
}

pub(super) struct Hold {
    kernel: Launcher,
    flag: Flag,
}

impl Hold {
    /// A stream that is held takes about a thousand, and then blocks.
    pub const MOST_COMMANDS: usize = 512;

    pub fn new() -> Result<Self> {
        let failed = explain("mapping host memory");
        // SAFETY: the word is written before the device reads it.
        let word = unsafe { result::malloc_host(size_of::<u32>(), sys::CU_MEMHOSTALLOC_DEVICEMAP) }.map_err(&failed)?;
        let flag = Flag(word.cast());
        let mut address = 0;
        // SAFETY: `word` was allocated as mapped memory just above.
        unsafe { sys::cuMemHostGetDevicePointer_v2(&raw mut address, word, 0) }.result().map_err(&failed)?;
        let arguments = [address, PATIENCE_NANOSECONDS].map(|value| value.to_ne_bytes().to_vec()).to_vec();
        let module = Module::load(include_bytes!("hold.ptx"))?;
        // SAFETY: `hold` takes these two 64-bit values.
        let kernel = unsafe {
            Launcher::new(module, "hold", Shape { grid: [1; 3], block: [1; 3], shared_bytes: 0 }, arguments)
        }?;
        Ok(Self { kernel, flag })
    }

    pub fn during<T>(&self, context: &Context, enqueue: impl FnOnce() -> Result<T>) -> Result<T> {
        self.flag.set(0);
        let outcome = self.kernel.enqueue(context).and_then(|()| enqueue());
        self.flag.set(1);
        outcome
    }
}

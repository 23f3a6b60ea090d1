//! Holds the stream while the timed steps are enqueued, so that they run back to back and the device's clock sees none
//! of the host's launch latency. The hold is a kernel that spins until the host sets a flag.

use std::{
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use super::{
    kernels::Kernels,
    stream::{Memory, Stream, Work},
};
use crate::{Argument, Error, Launch, Result, memory::HostMemory};

/// The most commands that are enqueued behind a hold. A held stream takes about a thousand, and then blocks.
pub(super) const MOST_COMMANDS: usize = 512;

/// A hold ends by itself after about this long, in case a library waits for the stream while enqueuing.
pub(super) const PATIENCE: Duration = Duration::from_millis(200);

pub(super) struct Hold {
    kernel: Work,
    flag: HostMemory,
}

impl Hold {
    /// Gives `None` if the kernel needs a compiler, and there is neither one nor an entry in the cache.
    pub fn new(kernels: &mut Kernels, memory: &Memory) -> Result<Option<Self>> {
        let (launch, tick_nanoseconds) = kernels.target.hold.clone();
        let (flag, address) = memory.stream.map(size_of::<u32>() as u64)?;
        let arguments = [address as u64, PATIENCE.as_nanos() as u64 / tick_nanoseconds].map(Argument::value).into();
        let lacks_compiler = launch.is_generated() && kernels.target.compiler.recipe(&launch).compiler.is_err();
        match kernels.launch(Launch { arguments, ..launch }, memory) {
            Err(Error::Unsupported(_)) if lacks_compiler => Ok(None),
            kernel => Ok(Some(Self { kernel: kernel?, flag })),
        }
    }

    fn set(&self, value: u32) {
        // SAFETY: the memory is page-aligned and ours until drop, and the host only stores atomically.
        unsafe { AtomicU32::from_ptr(self.flag.start().cast()) }.store(value, Ordering::SeqCst);
    }

    pub fn during<T>(&self, stream: &Stream, enqueue: impl FnOnce() -> Result<T>) -> Result<T> {
        self.set(0);
        let outcome = (self.kernel)(stream).and_then(|()| enqueue());
        self.set(1);
        outcome
    }
}

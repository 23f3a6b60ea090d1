//! Holds the stream while the timed steps are enqueued, so that they run back to back and the device's clock sees none
//! of the host's launch latency. The hold is a kernel that spins until the host sets a flag.

use std::sync::atomic::{AtomicU32, Ordering};

use super::{
    driver::LaunchConfig,
    kernels::Modules,
    memory::Memory,
    stream::{Pinned, Stream, Work},
    target::Code,
};
use crate::{Argument, Error, Result};

/// The most commands that are enqueued behind a hold. A held stream takes about a thousand, and then blocks.
pub(super) const MOST_COMMANDS: usize = 512;

/// A hold ends by itself after about this long, in case a library waits for the stream while enqueuing.
const PATIENCE_NANOSECONDS: u64 = 200_000_000;

pub(super) struct Hold {
    kernel: Work,
    flag: *mut u32,
    _page: Pinned,
}

impl Hold {
    /// Gives `None` if the kernel needs a compiler, and there is neither one nor an entry in the cache.
    pub fn new(modules: &mut Modules, memory: &Memory) -> Result<Option<Self>> {
        let (stream, (code, tick_nanoseconds)) = (&memory.streams.main, modules.target.hold_kernel());
        let needs_compiler = matches!(code, Code::Source(_));
        let module = match modules.get(code, stream.driver) {
            Err(Error::Unsupported(_)) if needs_compiler && modules.target.compiler().is_err() => return Ok(None),
            module => module?,
        };
        let (mut page, flag) = stream.map(size_of::<u32>() as u64)?;
        let arguments = [flag as u64, PATIENCE_NANOSECONDS / tick_nanoseconds].map(Argument::value).into();
        let config = LaunchConfig { grid: [1; 3], block: [1; 3], shared_bytes: 0, is_user_code: false };
        // SAFETY: `hold` takes these two 64-bit values.
        let kernel = unsafe { modules.bind((module, "hold"), config, arguments, memory) }?;
        Ok(Some(Self { kernel, flag: page.as_mut_ptr().cast(), _page: page }))
    }

    fn set(&self, value: u32) {
        // SAFETY: the memory is page-aligned and ours until drop, and the host only stores atomically.
        unsafe { AtomicU32::from_ptr(self.flag) }.store(value, Ordering::SeqCst);
    }

    pub fn during<T>(&self, stream: &Stream, enqueue: impl FnOnce() -> Result<T>) -> Result<T> {
        self.set(0);
        let outcome = (self.kernel)(stream).and_then(|()| enqueue());
        self.set(1);
        outcome
    }
}

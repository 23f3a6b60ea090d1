//! Guards a backend, so that a watchdog can see that its calls still return.

use std::rc::Rc;

use crossflop_backends::{Backend, Device, Plan, Result, STAGING_BYTES, Slot, Span, Step};

/// A function that is called before each call to the device, and so never while a sample is timed.
pub type Heartbeat = Rc<dyn Fn()>;

/// A backend that can be reached only by way of a heartbeat.
pub(super) struct Watched {
    backend: Box<dyn Backend>,
    pub heartbeat: Heartbeat,
}

impl Watched {
    pub fn open(device: &Device, heartbeat: Heartbeat) -> Result<Self> {
        Ok(Self { backend: crossflop_backends::open(device)?, heartbeat })
    }

    pub fn call(&mut self) -> &mut dyn Backend {
        (self.heartbeat)();
        self.backend.as_mut()
    }

    pub fn load(&mut self, slot: Slot, steps: Vec<Step>) -> Result<()> {
        self.call().load_into(slot, &Plan { restore: Vec::new(), steps })
    }

    /// Stores any number of bytes at the start of a span, with a heartbeat before each part.
    pub fn write(&mut self, to: Span, bytes: &[u8]) -> Result<()> {
        let mut parts = (to.offset..).step_by(STAGING_BYTES as usize).zip(bytes.chunks(STAGING_BYTES as usize));
        parts.try_for_each(|(at, part)| self.call().write(to.buffer, at, part))
    }

    pub fn read(&mut self, from: Span, bytes: &mut [u8]) -> Result<()> {
        let mut parts = (from.offset..).step_by(STAGING_BYTES as usize).zip(bytes.chunks_mut(STAGING_BYTES as usize));
        parts.try_for_each(|(at, part)| self.call().read(from.buffer, at, part))
    }
}

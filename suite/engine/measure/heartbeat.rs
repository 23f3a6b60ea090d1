//! Wraps a backend so that a watchdog can see that its calls still return.

use std::rc::Rc;

use crossflop_backends::{
    Activity, Backend, Buffer, Counters, DeviceId, Place, Plan, Result, Run, Slot, Span, Step, Timing,
};

/// A function that is called before each call to the device, and so never while a sample is timed.
pub type Heartbeat = Rc<dyn Fn()>;

pub(super) struct WithHeartbeat {
    pub backend: Box<dyn Backend>,
    pub heartbeat: Heartbeat,
}

impl WithHeartbeat {
    fn beat(&mut self) -> &mut dyn Backend {
        (self.heartbeat)();
        self.backend.as_mut()
    }
}

impl Backend for WithHeartbeat {
    fn alloc_at(&mut self, bytes: u64, at: Place) -> Result<Buffer> {
        self.beat().alloc_at(bytes, at)
    }

    fn set_peer(&mut self, peer: Option<DeviceId>) -> Result<()> {
        self.beat().set_peer(peer)
    }

    fn free(&mut self, buffer: Buffer) {
        self.beat().free(buffer);
    }

    fn fill(&mut self, to: Span, pattern: [u8; 8]) -> Result<()> {
        self.beat().fill(to, pattern)
    }

    fn store(&mut self, to: Span, make: &mut dyn FnMut(&mut [u8])) -> Result<()> {
        self.beat().store(to, make)
    }

    fn fetch(&mut self, from: Span) -> Result<&[u8]> {
        self.beat().fetch(from)
    }

    fn precompile(&mut self, steps: &[Step]) {
        self.beat().precompile(steps);
    }

    fn load_into(&mut self, slot: Slot, plan: &Plan) -> Result<()> {
        self.beat().load_into(slot, plan)
    }

    fn run(&mut self, how: Run) -> Result<Timing> {
        self.beat().run(how)
    }

    fn free_memory(&self) -> Option<u64> {
        self.backend.free_memory()
    }

    fn can_profile(&self) -> Result<()> {
        self.backend.can_profile()
    }

    fn trace(&mut self, flushes: u32) -> Result<Vec<Activity>> {
        self.beat().trace(flushes)
    }

    fn read_counters(&mut self, flushes: u32, kernels: usize) -> Result<Vec<Counters>> {
        self.beat().read_counters(flushes, kernels)
    }
}

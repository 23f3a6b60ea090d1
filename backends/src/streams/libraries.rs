//! What a vendor's libraries add to its driver: routines, and perhaps a profiler.

use super::{
    memory::Memory,
    stream::{Stream, Work},
};
use crate::{Activity, Counters, Result, Routine, backend::no_profiler};

/// Something that a profiler has the device do, and waits for.
pub(crate) type Pass<'a> = &'a dyn Fn() -> Result<()>;

/// The stream is entered before each call.
pub(crate) trait Libraries {
    /// Prepares a routine. Its library is opened on first use, before the routine's spans are looked at.
    fn prepare(&mut self, routine: &Routine, memory: &Memory) -> Result<Work>;

    fn can_profile(&self) -> Result<()> {
        Err(no_profiler())
    }

    fn trace(&self, _prepare: Pass, _execute: Pass) -> Result<Vec<Activity>> {
        Err(no_profiler())
    }

    fn read_counters(&self, _on: &Stream, _kernels: usize, _prepare: Pass, _execute: Pass) -> Result<Vec<Counters>> {
        Err(no_profiler())
    }
}

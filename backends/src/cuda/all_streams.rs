//! Orders a stream against every other of its context, with calls that CUDA's driver has had since 12.5.

use std::{ffi::c_uint, sync::LazyLock};

use cudarc::driver::sys::CUevent_flags::CU_EVENT_DISABLE_TIMING;

use super::driver::{library, raw_context};
use crate::{
    Result,
    streams::{AllStreams, Stream},
    toolchain::{Handle, Owned, functions},
};

functions! {
    Calls;
    cuCtxRecordEvent(context: Handle, event: Handle);
    cuCtxWaitEvent(context: Handle, event: Handle);
    cuStreamWaitEvent(stream: Handle, event: Handle, flags: c_uint);
}

fn calls() -> Result<&'static Calls> {
    static CALLS: LazyLock<Result<Calls>> = LazyLock::new(|| Calls::find_in(&library()));
    CALLS.as_ref().map_err(Clone::clone)
}

fn wait_for(stream: &Stream, event: &Owned) -> Result<()> {
    // SAFETY: the stream retains its context, and the event is alive.
    let status = unsafe { (calls()?.cuCtxWaitEvent)(raw_context(stream.context).cast(), event.raw()) };
    stream.driver.statuses.check(status, "making all streams wait")
}

fn join(stream: &Stream) -> Result<()> {
    // An event that takes no timestamp is several microseconds quicker.
    let (calls, event) = (calls()?, stream.event_with(CU_EVENT_DISABLE_TIMING as c_uint)?);
    let check = |status| stream.driver.statuses.check(status, "waiting for all streams");
    // SAFETY: the stream retains its context. The driver keeps an event that is destroyed for as long as it is waited for.
    unsafe {
        check((calls.cuCtxRecordEvent)(raw_context(stream.context).cast(), event.raw()))?;
        check((calls.cuStreamWaitEvent)(stream.raw(), event.raw(), 0))
    }
}

pub(super) fn find() -> Option<AllStreams> {
    calls().ok().map(|_| AllStreams { wait_for, join })
}

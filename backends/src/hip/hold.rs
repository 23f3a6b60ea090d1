//! The kernel that holds the stream.

use super::{
    bindings as sys,
    kernels::Kernels,
    programs::Code,
    stream::{Pinned, Queue},
};
use crate::{
    Argument, Error, Result,
    buffers::Buffers,
    streams::{Hold, PATIENCE_NANOSECONDS, Shape, Site},
};

/// The steady clock runs at 100 MHz, or slower on older chips, where a hold is then more patient.
const TICK_NANOSECONDS: u64 = 10;

pub(super) fn code() -> Code {
    Code::Generated(include_str!("hold.hip").replace('\r', ""))
}

/// `None` with no hiprtc and nothing in the cache, as the device's notes say.
pub(super) fn new(kernels: &mut Kernels, queue: &Queue) -> Result<Option<Hold<Queue>>> {
    let module = match kernels.module(code(), queue) {
        Err(Error::Unsupported(_)) if super::hiprtc::version().is_none() => return Ok(None),
        module => module?,
    };
    // Only coherent memory lets a running kernel see the host's store.
    let (hip, flags) = (queue.hip, sys::hipHostMallocMapped | sys::hipHostMallocCoherent);
    let mut page = Pinned::new(hip, size_of::<u32>() as u64, flags)?;
    // SAFETY: the page was allocated as mapped memory just above.
    let flag =
        hip.ask("mapping host memory", |it| unsafe { (hip.hipHostGetDevicePointer)(it, page.as_mut_ptr().cast(), 0) })?;
    let arguments = [flag.expose_provenance() as u64, PATIENCE_NANOSECONDS / TICK_NANOSECONDS].map(Argument::value);
    let site = Site { stream: queue, buffers: &Buffers::new() };
    // SAFETY: `hold` takes these two 64-bit values.
    let kernel = unsafe { kernels.ready((module, "hold"), Shape::ONE_THREAD, &arguments, site) }?;
    Ok(Some(Hold::new(kernel, page)))
}

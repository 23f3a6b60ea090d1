//! The kernel that holds the stream.

use cudarc::driver::sys;

use super::driver::{Context, Launcher, Module, Pinned, explain};
use crate::{
    Result,
    streams::{Hold, PATIENCE_NANOSECONDS, Shape},
};

pub(super) fn new() -> Result<Hold<Context>> {
    let (mut page, mut address) = (Pinned::new(size_of::<u32>() as u64, sys::CU_MEMHOSTALLOC_DEVICEMAP)?, 0);
    // SAFETY: the page was allocated as mapped memory just above.
    let status = unsafe { sys::cuMemHostGetDevicePointer_v2(&raw mut address, page.as_mut_ptr().cast(), 0) };
    status.result().map_err(explain("mapping host memory"))?;
    let arguments = [address, PATIENCE_NANOSECONDS].map(|value| value.to_ne_bytes().to_vec()).to_vec();
    let module = Module::load(include_bytes!("hold.ptx"))?;
    // SAFETY: `hold` takes these two 64-bit values.
    let kernel = unsafe { Launcher::new(module, "hold", Shape::ONE_THREAD, arguments, false) }?;
    Ok(Hold::new(Box::new(move |context| kernel.enqueue(context)), page))
}

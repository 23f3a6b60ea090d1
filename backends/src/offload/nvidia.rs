//! What has to be asked of NVIDIA's driver behind the runtime's back.

use std::{ffi::c_int, ptr};

use cudarc::driver::sys::{self, CUlimit, CUpointer_attribute};

use crate::{Error, Result};

/// Leaves this thread's context. libgomp would adopt it, and the CUDA backend may since have released it.
pub(super) fn leave_the_context() {
    // SAFETY: a null context is allowed.
    unsafe { sys::cuCtxSetCurrent(ptr::null_mut()) };
}

/// The ordinal of the device that an allocation is on.
pub(super) fn device_of(memory: *mut u8) -> Option<usize> {
    let (mut ordinal, which): (c_int, _) = (-1, CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
    // SAFETY: this attribute is an integer, and the driver checks the address.
    unsafe { sys::cuPointerGetAttribute((&raw mut ordinal).cast(), which, memory.addr() as u64) }.result().ok()?;
    ordinal.try_into().ok()
}

/// Sets the stack of each thread, in the context of the region that has just run.
pub(super) fn set_stack(bytes: u64) -> Result<()> {
    // SAFETY: the call has no precondition.
    let set = unsafe { sys::cuCtxSetLimit(CUlimit::CU_LIMIT_STACK_SIZE, bytes as usize) }.result();
    set.map_err(|_| Error::Unsupported(format!("no room for a stack of {bytes} bytes for each of the GPU's threads")))
}

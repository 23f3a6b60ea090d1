//! Sizes the stack of a `simd` lane under GCC's OpenMP on NVIDIA's GPUs. The size is set at compile time, GCC
//! takes no account of the functions that a lane calls, and nothing notices an overflow.

use cudarc::driver::sys::{CUlimit, cuCtxSetLimit};

use crate::{Error, Result, device::within};

/// This is enough for most kernels, so that they are compiled once.
pub(super) const USUAL_BYTES: u64 = 1536;
/// The room that is left for the frames of libm.
const SPARE_BYTES: u64 = 1024;
/// The driver sets this much aside for every thread that the GPU could run.
const MOST_BYTES: u64 = 64 << 10;
/// The room for the registers that a kernel spills, and the frames of libgomp.
const SPILL_BYTES: u64 = 4 << 10;

/// Sets the stack of each GPU thread, in the context of the region that has just run. That stack holds the lane's as an
/// array. The driver cannot work the size out, since libgomp calls a region through a pointer, and would give 1 KiB.
pub(super) fn set_for_threads(lane_bytes: u64) -> Result<()> {
    let bytes = lane_bytes + SPILL_BYTES;
    // SAFETY: the call has no precondition.
    let set = unsafe { cuCtxSetLimit(CUlimit::CU_LIMIT_STACK_SIZE, bytes as usize) }.result();
    set.map_err(|_| Error::Unsupported(format!("no room for a stack of {bytes} bytes for each of the GPU's threads")))
}

/// What a lane needs for the largest phase of a library's PTX, if that is more than usual.
pub(super) fn unusual_bytes(library: &[u8]) -> Result<Option<u64>> {
    let text = String::from_utf8_lossy(library);
    let is_phase = |function: &&str| function.lines().next().is_some_and(|name| name.contains("phase"));
    let frame = |function: &str| function.split_once("%frame,%sspprev,")?.1.split_once(';')?.0.parse::<u64>().ok();
    let largest = text.split("FUNCTION DEF:").skip(1).filter(is_phase).filter_map(frame).max().unwrap_or(0);
    within(largest, MOST_BYTES - SPARE_BYTES, "bytes of private memory in an invocation")?;
    Ok(Some(largest.next_multiple_of(16) + SPARE_BYTES).filter(|&bytes| bytes > USUAL_BYTES))
}

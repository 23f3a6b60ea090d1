//! NVIDIA's profiling library, CUPTI. It is loaded only when a profile is asked for.

mod activity;
mod metrics;
mod ranges;

pub(super) use activity::trace;
use cudarc::cupti::sys::{self, CUptiResult};
pub(super) use ranges::count;

use crate::{Error, Result};

const MISSING: &str = "profiling needs CUPTI: install the CUDA toolkit (12.6 or later), \
    with the folder of libcupti (often extras/CUPTI/lib64) on the library path";

const UNPRIVILEGED: &str = "only an administrator may read this GPU's counters. Run as root (in a container, with \
    --cap-add=SYS_ADMIN), or load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0";

/// Leaves the library unloaded.
pub(super) fn presence() -> Result<()> {
    // SAFETY: loading CUPTI has no precondition.
    if unsafe { sys::is_culib_present() } { Ok(()) } else { Err(Error::Unsupported(MISSING.into())) }
}

/// CUPTI refuses whole kinds of machine (MIG, vGPU, a driver older than itself, another profiler
/// attached), and often with its "unknown" error. None of that is a fault of the device.
fn check(status: CUptiResult, doing: &str) -> Result<()> {
    match status {
        CUptiResult::CUPTI_SUCCESS => Ok(()),
        CUptiResult::CUPTI_ERROR_INSUFFICIENT_PRIVILEGES => Err(Error::Unsupported(UNPRIVILEGED.into())),
        CUptiResult::CUPTI_ERROR_NOT_INITIALIZED => Err(Error::Unsupported(format!(
            "CUPTI could not start, to {doing}: its whole folder, with libnvperf_host, has to be on the library path"
        ))),
        error => Err(Error::Unsupported(format!("CUPTI refused to {doing} ({error:?})"))),
    }
}

/// Calls a function that takes one struct, with the fields that are not named set to zero, and gives
/// the struct back. The caller's `unsafe` block answers for the pointers among the fields.
macro_rules! call {
    ($function:ident, $size:ident, $params:ident { $($field:ident: $value:expr),* $(,)? }) => {{
        let mut params = std::mem::MaybeUninit::<sys::$params>::zeroed();
        let at = params.as_mut_ptr();
        (&raw mut (*at).structSize).write(sys::$size as usize);
        $((&raw mut (*at).$field).write($value);)*
        super::check(sys::$function(at), concat!("run ", stringify!($function))).map(|()| params.assume_init())
    }};
}
use call;

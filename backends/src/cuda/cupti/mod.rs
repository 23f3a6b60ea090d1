//! NVIDIA's profiling library, CUPTI. It is loaded only when a profile is asked for.

mod activity;
mod metrics;
mod ranges;

use std::sync::LazyLock;

pub(super) use activity::trace;
use cudarc::cupti::sys::CUptiResult;
pub(super) use ranges::count;

use crate::{
    Error, Result,
    toolchain::{Library, Toolkit, Wanted},
};

const CUPTI: Wanted = Wanted {
    toolkit: Toolkit::Cuda,
    title: "CUPTI",
    stem: "cupti",
    versions: &[13, 12],
    needs: &[],
    with: &["nvperf_host", "nvperf_target"],
};

const UNPRIVILEGED: &str = "only an administrator may read this GPU's counters. Run as root (in a container, with \
    --cap-add=SYS_ADMIN), or load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0";

/// Loading it attaches nothing.
fn library() -> Result<&'static Library> {
    static OPENED: LazyLock<Result<Library>> = LazyLock::new(|| Library::open(&CUPTI));
    OPENED.as_ref().map_err(Clone::clone)
}

pub(super) fn presence() -> Result<()> {
    library().map(drop)
}

/// # Safety
/// `F` is the function's type.
unsafe fn find<F: Copy>(name: &str) -> Result<F> {
    // SAFETY: the caller vouches for the type.
    unsafe { library()?.find(name) }
}

/// CUPTI refuses whole kinds of machine (MIG, vGPU, a driver older than itself, another profiler
/// attached), and often with its "unknown" error. None of that is a fault of the device.
fn check(status: CUptiResult, doing: &str) -> Result<()> {
    match status {
        CUptiResult::CUPTI_SUCCESS => Ok(()),
        CUptiResult::CUPTI_ERROR_INSUFFICIENT_PRIVILEGES => Err(Error::Unsupported(UNPRIVILEGED.into())),
        CUptiResult::CUPTI_ERROR_NOT_INITIALIZED => Err(Error::Unsupported(format!(
            "CUPTI could not start, to {doing}: it needs libnvperf_host beside it, in CUDA_HOME or on the library path"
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
        // cudarc's binding would look for a library of its own. It only vouches for the type.
        let _: unsafe fn(*mut sys::$params) -> sys::CUptiResult = sys::$function;
        super::find::<unsafe extern "C" fn(*mut sys::$params) -> sys::CUptiResult>(stringify!($function))
            .and_then(|function| super::check(function(at), concat!("run ", stringify!($function))))
            .map(|()| params.assume_init())
    }};
}
use call;

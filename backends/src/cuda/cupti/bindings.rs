//! Loads CUPTI, calls its functions, and says what its statuses mean.

use std::sync::LazyLock;

use cudarc::cupti::sys::CUptiResult;

use crate::{
    Error, Result,
    toolchain::{Library, LibrarySpec},
};

const CUPTI: LibrarySpec =
    LibrarySpec { may_need: &["nvperf_host", "nvperf_target"], ..LibrarySpec::cuda("CUPTI", "cupti") };

const UNPRIVILEGED: &str = "only an administrator may read this GPU's counters. Run as root (in a container, with \
    --cap-add=SYS_ADMIN), or load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0";

/// To load the library attaches nothing to the process.
pub(crate) fn library() -> Result<&'static Library> {
    static OPENED: LazyLock<Result<Library>> = LazyLock::new(|| Library::open(&CUPTI));
    OPENED.as_ref().map_err(Clone::clone)
}

/// CUPTI refuses whole kinds of machine (MIG, vGPU, a driver older than itself, another profiler
/// attached), and often with its "unknown" error. None of that is a fault of the device.
pub(super) fn check(status: CUptiResult, doing: &str) -> Result<()> {
    match status {
        CUptiResult::CUPTI_SUCCESS => Ok(()),
        CUptiResult::CUPTI_ERROR_INSUFFICIENT_PRIVILEGES => Err(Error::Unsupported(UNPRIVILEGED.into())),
        CUptiResult::CUPTI_ERROR_NOT_INITIALIZED => Err(Error::Unsupported(format!(
            "CUPTI could not start, to {doing}: it needs libnvperf_host beside it, in CUDA_HOME or on the library path"
        ))),
        error => Err(Error::Unsupported(format!("CUPTI refused to {doing} ({error:?})"))),
    }
}

/// Calls a function that takes one struct, with the fields that are not named set to zero, and gives the struct back.
/// `Group_Name { .. }` calls `cuptiGroupName` with a `CUpti_Group_Name_Params`. The caller's `unsafe` block answers for
/// the pointers among the fields.
macro_rules! call {
    ($params:ident { $($field:ident: $value:expr),* $(,)? }) => {
        pastey::paste! {{
            type Params = sys::[<CUpti_ $params _Params>];
            let mut params = std::mem::MaybeUninit::<Params>::zeroed();
            let at = params.as_mut_ptr();
            (&raw mut (*at).structSize).write(sys::[<$params _Params_STRUCT_SIZE>] as usize);
            $((&raw mut (*at).$field).write($value);)*
            // cudarc's binding would look for a library of its own, so it only vouches for the type.
            let _: unsafe fn(*mut Params) -> sys::CUptiResult = sys::[<cupti $params:camel>];
            let name = stringify!([<cupti $params:camel>]);
            super::bindings::library()
                .and_then(|it| it.find::<unsafe extern "C" fn(*mut Params) -> sys::CUptiResult>(name))
                .and_then(|function| super::bindings::check(function(at), &format!("run {name}")))
                .map(|()| params.assume_init())
        }}
    };
}
pub(super) use call;

//! Loads NVIDIA's profiling library, CUPTI, when a profile is asked for, and traces kernels, copies and fills through
//! its activity records, which need no privilege.

use std::{
    ffi::CStr,
    ptr,
    sync::{LazyLock, Mutex},
};

use cudarc::{
    cupti::sys::{self, CUpti_ActivityKind as Kind, CUptiResult},
    driver::sys::CUcontext,
};

use crate::{
    Activity, Error, Resources, Result,
    streams::Pass,
    toolchain::{Library, LibrarySpec, lock},
};

const CUPTI: LibrarySpec =
    LibrarySpec { may_need: &["nvperf_host", "nvperf_target"], ..LibrarySpec::cuda("CUPTI", "cupti") };

const UNPRIVILEGED: &str = "only an administrator may read this GPU's counters. Run as root (in a container, with \
    --cap-add=SYS_ADMIN), or load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0";

/// To load the library attaches nothing to the process.
pub(super) fn library() -> Result<&'static Library> {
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

/// `KERNEL` runs kernels one at a time, as the one stream does anyway. `CONCURRENT_KERNEL` would add
/// code to each block, and so lengthen a kernel of many short blocks.
const KINDS: [Kind; 3] =
    [Kind::CUPTI_ACTIVITY_KIND_KERNEL, Kind::CUPTI_ACTIVITY_KIND_MEMCPY, Kind::CUPTI_ACTIVITY_KIND_MEMSET];

/// A buffer for records is made of words, since CUPTI wants it aligned to 8 bytes.
type Buffer = [u64; 1 << 15];

type Switch = unsafe extern "C" fn(Kind) -> CUptiResult;
type Flush = unsafe extern "C" fn(u32) -> CUptiResult;
type Next = unsafe extern "C" fn(*mut u8, usize, *mut *mut sys::CUpti_Activity) -> CUptiResult;
type Register =
    unsafe extern "C" fn(sys::CUpti_BuffersCallbackRequestFunc, sys::CUpti_BuffersCallbackCompleteFunc) -> CUptiResult;

/// What has been traced, each with its start. This is a static because CUPTI's callbacks take no context.
static TRACED: Mutex<Vec<(u64, Activity)>> = Mutex::new(Vec::new());

unsafe extern "C" fn lend(buffer: *mut *mut u8, size: *mut usize, most_records: *mut usize) {
    let words = vec![0_u64; size_of::<Buffer>() / 8].into_boxed_slice();
    // SAFETY: CUPTI passes three places to be written.
    unsafe { (*buffer, *size, *most_records) = (Box::into_raw(words).cast(), size_of::<Buffer>(), 0) };
}

/// # Safety
/// `record` is one of CUPTI's. Their structs only ever grow at the end, so only early fields are read.
unsafe fn read(record: *const sys::CUpti_Activity) -> Option<(u64, Activity)> {
    macro_rules! stamps {
        ($record:ident) => {{
            let record = record.cast::<sys::$record>();
            ((*record).start, (*record).end)
        }};
    }
    // SAFETY: the kind, which every record begins with, tells its struct. A name lives as long as the process.
    let (name, (start, end), resources) = unsafe {
        match KINDS.into_iter().find(|&kind| kind as u32 == record.cast::<u32>().read())? {
            Kind::CUPTI_ACTIVITY_KIND_MEMCPY => ("(copy)".into(), stamps!(CUpti_ActivityMemcpy6), None),
            Kind::CUPTI_ACTIVITY_KIND_MEMSET => ("(fill)".into(), stamps!(CUpti_ActivityMemset4), None),
            _ => {
                let kernel = record.cast::<sys::CUpti_ActivityKernel10>();
                let resources = Resources {
                    grid: [(*kernel).gridX, (*kernel).gridY, (*kernel).gridZ].map(i32::cast_unsigned),
                    block: [(*kernel).blockX, (*kernel).blockY, (*kernel).blockZ].map(i32::cast_unsigned),
                    registers: (*kernel).registersPerThread.into(),
                    shared_bytes: ((*kernel).staticSharedMemory + (*kernel).dynamicSharedMemory).cast_unsigned(),
                    local_bytes: (*kernel).localMemoryPerThread,
                };
                let name = if (*kernel).name.is_null() { c"(kernel)" } else { CStr::from_ptr((*kernel).name) };
                (name.to_string_lossy().into_owned(), stamps!(CUpti_ActivityKernel10), Some(resources))
            }
        }
    };
    Some((start, Activity { name, seconds: end.saturating_sub(start) as f64 / 1e9, resources, counters: None }))
}

unsafe extern "C" fn take_back(_: CUcontext, _: u32, buffer: *mut u8, _: usize, filled: usize) {
    let (mut traced, mut record) = (lock(&TRACED), ptr::null_mut());
    // SAFETY: the buffer is one that `lend` made, CUPTI has filled so much of it, and is done with it.
    unsafe {
        let next = library().and_then(|library| library.find::<Next>("cuptiActivityGetNextRecord"));
        while next.as_ref().is_ok_and(|next| next(buffer, filled, &raw mut record) == CUptiResult::CUPTI_SUCCESS) {
            traced.extend(read(record));
        }
        drop(Box::from_raw(buffer.cast::<Buffer>()));
    }
}

/// What the GPU did during `execute`, in order. `execute` waits for its work.
pub(super) fn trace(execute: Pass) -> Result<Vec<Activity>> {
    // SAFETY: the functions have the header's types, and the callbacks are static.
    let traced = unsafe {
        let cupti = library()?;
        let [enable, disable]: [Switch; 2] = [cupti.find("cuptiActivityEnable")?, cupti.find("cuptiActivityDisable")?];
        let flush = cupti.find::<Flush>("cuptiActivityFlushAll")?;
        check(cupti.find::<Register>("cuptiActivityRegisterCallbacks")?(Some(lend), Some(take_back)), "trace")?;
        let enabled = KINDS.into_iter().try_for_each(|kind| check(enable(kind), "trace"));
        let executed = enabled.and_then(|()| execute());
        let flushed = check(flush(0), "hand over its trace");
        KINDS.into_iter().for_each(|kind| _ = disable(kind));
        executed.and(flushed)
    };
    let mut activities = std::mem::take(&mut *lock(&TRACED));
    traced?;
    if activities.is_empty() || activities.iter().any(|(_, activity)| activity.seconds == 0.0) {
        return Err(Error::Unsupported("CUPTI traced nothing, or gave a step no time".into()));
    }
    activities.sort_by_key(|&(start, _)| start);
    Ok(activities.into_iter().map(|(_, activity)| activity).collect())
}

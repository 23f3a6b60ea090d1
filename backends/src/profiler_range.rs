//! Named ranges for profilers: NVTX for ncu and nsys, and ROCTx for rocprof.
//!
//! NVTX is a C header and no library. A profiler names a library of its own in the environment; the program loads that,
//! and lends it tables to fill with its functions.

use std::{
    env,
    ffi::{CString, c_char, c_int, c_uint, c_void},
    ptr,
    sync::{
        LazyLock,
        atomic::{AtomicPtr, Ordering},
    },
};

use libloading::Library;

type Push = unsafe extern "system" fn(*const c_char) -> c_int;
type Pop = unsafe extern "system" fn() -> c_int;
type Slot = AtomicPtr<c_void>;

/// The entries in each module's table, with the unused first one, by `NvtxCallbackModule`.
const ENTRIES: [usize; 7] = [0, 16, 9, 15, 7, 16, 7];
const CORE: usize = 1;
const RANGE_PUSH_A: usize = 9;
const RANGE_POP: usize = 11;

static SLOTS: [[Slot; 16]; 7] = [const { [const { Slot::new(ptr::null_mut()) }; 16] }; 7];

/// A module's table has the address of each slot, between two nulls.
static TABLES: LazyLock<[[Option<&Slot>; 17]; 7]> = LazyLock::new(|| {
    let entry = |module: usize, at| (1..ENTRIES[module]).contains(&at).then(|| &SLOTS[module][at]);
    std::array::from_fn(|module| std::array::from_fn(|at| entry(module, at)))
});

extern "system" fn module_table(module: c_uint, table: Option<&mut *const c_void>, size: Option<&mut c_uint>) -> c_int {
    let Some(&entries) = ENTRIES.get(module as usize).filter(|&&entries| entries > 0) else { return 0 };
    table.into_iter().for_each(|table| *table = TABLES[module as usize].as_ptr().cast());
    size.into_iter().for_each(|size| *size = entries as c_uint);
    1
}

extern "system" fn take_version(_: u32) {}

extern "system" fn export_table(id: u32) -> *const c_void {
    // Each table begins with its own size.
    #[repr(C)]
    struct Callbacks(usize, extern "system" fn(c_uint, Option<&mut *const c_void>, Option<&mut c_uint>) -> c_int);
    #[repr(C)]
    struct Version(usize, u32, u32, extern "system" fn(u32));
    static CALLBACKS: Callbacks = Callbacks(size_of::<Callbacks>(), module_table);
    static VERSION: Version = Version(size_of::<Version>(), 3, 0, take_version);
    match id {
        1 => (&raw const CALLBACKS).cast(),
        3 => (&raw const VERSION).cast(),
        _ => ptr::null(),
    }
}

/// Loads a library for good, since a profiler writes its results as the process exits.
fn load(name: impl AsRef<std::ffi::OsStr>) -> Option<&'static Library> {
    // SAFETY: a profiler's library is made to be loaded into any process.
    Some(Box::leak(Box::new(unsafe { Library::new(name.as_ref()) }.ok()?)))
}

fn nvtx() -> Option<(Push, Pop)> {
    type Initialise = unsafe extern "system" fn(extern "system" fn(u32) -> *const c_void) -> c_int;
    let library = load(env::var_os("NVTX_INJECTION64_PATH")?)?;
    let filled = |at: usize| SLOTS[CORE][at].load(Ordering::SeqCst);
    // SAFETY: these are NVTX 3's signatures, the tables are static, and an empty slot becomes `None`.
    unsafe {
        (library.get::<Initialise>("InitializeInjectionNvtx2").ok()?(export_table) != 0).then_some(())?;
        std::mem::transmute::<*mut c_void, Option<Push>>(filled(RANGE_PUSH_A))
            .zip(std::mem::transmute::<*mut c_void, Option<Pop>>(filled(RANGE_POP)))
    }
}

fn roctx() -> Option<(Push, Pop)> {
    let library = ["librocprofiler-sdk-roctx.so", "libroctx64.so"].into_iter().find_map(load)?;
    // SAFETY: these are the signatures in roctx.h.
    unsafe { Some((*library.get("roctxRangePushA").ok()?, *library.get("roctxRangePop").ok()?)) }
}

static PROFILERS: LazyLock<Vec<(Push, Pop)>> = LazyLock::new(|| nvtx().into_iter().chain(roctx()).collect());

/// Begins a range on this thread, which ends when the result is dropped. With no profiler, nothing happens.
pub fn profiler_range(name: &str) -> impl Drop + use<> {
    let name = CString::new(name).unwrap_or_default();
    for (push, _) in PROFILERS.iter() {
        // SAFETY: the text ends in a NUL, and the profiler copies it.
        unsafe { push(name.as_ptr()) };
    }
    // SAFETY: the function has no arguments, and ends the range that `push` began.
    scopeguard::guard((), |()| PROFILERS.iter().for_each(|(_, pop)| _ = unsafe { pop() }))
}

//! The compiler's offloading runtime, reached through a shim that the same compiler has built, and the probe that each
//! kernel is built with.
//!
//! GCC's code needs its own libgomp and plugin, and a machine that only runs it may have others or none. The cache
//! therefore keeps copies, and those are always the ones that are loaded.

use std::{
    ffi::{CStr, c_char, c_int},
    fs,
    sync::{
        Mutex, Once,
        atomic::{AtomicUsize, Ordering},
    },
};

use super::target::{Target, Vendor};
use crate::{
    Api, Built, Device, Error, Result, Step,
    cc::{Builder, Family, Kernels},
    toolchain::{Library, lock},
    translate::{self, Translator},
};

const PROBE: &str = include_str!("probe.c");
const SHIM: &str = include_str!("shim.c");
const LIBGOMP: &str = "libgomp.so.1";

type Transfer = unsafe extern "C" fn(device: c_int, to: *mut u8, from: *const u8, bytes: u64) -> c_int;

/// The functions of `shim.c`.
pub(super) struct Runtime {
    pub shim: Library,
    pub is_gcc: bool,
    pub has_one_thread_teams: bool,
    count: unsafe extern "C" fn() -> c_int,
    pub host: unsafe extern "C" fn() -> c_int,
    enter: unsafe extern "C" fn(device: c_int),
    pub alloc: unsafe extern "C" fn(device: c_int, bytes: u64) -> *mut u8,
    pub free: unsafe extern "C" fn(device: c_int, memory: *mut u8),
    pub upload: Transfer,
    pub download: Transfer,
    pub copy: unsafe extern "C" fn(device: c_int, teams: u32, to: *mut u8, from: *const u8, bytes: u64) -> c_int,
    pub fill: unsafe extern "C" fn(device: c_int, teams: u32, to: *mut u8, words: u64, even: u32, odd: u32),
}

static CALLS: AtomicUsize = AtomicUsize::new(0);

/// Proof that the device is entered. While one is alive, the runtime counts as being called.
pub(super) type Entered = scopeguard::ScopeGuard<(), fn(())>;

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
    safe fn _exit(status: c_int) -> !;
}

/// Ends the process at once if `exit` is called from inside the runtime. libgomp does that on an error, at times while
/// it holds a lock for which its own handlers would wait.
extern "C" fn skip_the_runtimes_handlers() {
    if CALLS.load(Ordering::SeqCst) > 0 {
        _exit(1);
    }
}

fn source(target: &Target) -> String {
    let kind = match target.vendor() {
        None => "host",
        Some(Vendor::NVIDIA) => "nvidia",
        Some(_) => "radeon",
    };
    format!("{PROBE}#define DEVICE_TYPE acc_device_{kind}\n{SHIM}")
}

/// The files of GCC's runtime, in the order in which they are loaded.
fn runtime_files(target: &Target, builder: &Builder) -> Vec<&'static str> {
    let is_needed = cfg!(target_os = "linux") && builder.compiler().map_or(true, |it| it.family == Family::Gcc);
    [LIBGOMP].into_iter().chain(target.vendor().map(|it| it.plugin)).filter(|_| is_needed).collect()
}

fn read_runtime_file(builder: &Builder, name: &str) -> Result<Vec<u8>> {
    let compiler = builder.compiler()?;
    let bytes = compiler.part("file", name).and_then(|file| fs::read(file).ok());
    bytes.ok_or_else(|| Error::Unsupported(format!("{compiler} has no {name}")))
}

/// Loads the cache's copy of a file. The system's loader then takes that for any library of the name, as when libgomp
/// asks for its plugin.
fn preload(builder: &Builder, name: &'static str) -> Result<()> {
    static LOADED: Mutex<Vec<&str>> = Mutex::new(Vec::new());
    let mut loaded = lock(&LOADED);
    if !loaded.contains(&name) {
        let title = name.trim_end_matches(".so.1");
        builder.recipe.with(name).library(|| read_runtime_file(builder, name), |file| Library::at(title, file))?;
        loaded.push(name);
    }
    Ok(())
}

/// What a library's compiler calls its version.
pub(super) fn compiler_version(library: &Library) -> Result<String> {
    // SAFETY: the probe defines it, as a string.
    Ok(unsafe { CStr::from_ptr(library.find::<*const c_char>("crossflop_compiler")?) }.to_string_lossy().into())
}

/// Runs a region of this library, and says whether that ran on the host.
pub(super) fn is_on_host(library: &Library, device: c_int, _: &Entered) -> Result<bool> {
    // SAFETY: the probe defines it so.
    Ok(unsafe { library.find::<unsafe extern "C" fn(c_int) -> c_int>("crossflop_is_on_host")?(device) } != 0)
}

impl Runtime {
    /// Loads the runtime, which does not look for its devices yet.
    pub fn open(target: &Target, builder: &Builder) -> Result<Self> {
        for name in runtime_files(target, builder) {
            match preload(builder, name) {
                // Another compiler may have filled the cache. If none has, the shim will be missed too.
                Err(Error::Unsupported(_)) if builder.compiler().is_err() => {}
                loaded => loaded?,
            }
        }
        let shim = builder.open(&source(target), &[])?;
        // SAFETY: each has the type that `shim.c` gives it.
        Ok(unsafe {
            Self {
                is_gcc: *shim.find::<*const c_int>("crossflop_is_gcc")? != 0,
                has_one_thread_teams: *shim.find::<*const c_int>("crossflop_has_one_thread_teams")? != 0,
                count: shim.find("crossflop_count")?,
                host: shim.find("crossflop_host")?,
                enter: shim.find("crossflop_enter")?,
                alloc: shim.find("crossflop_alloc")?,
                free: shim.find("crossflop_free")?,
                upload: shim.find("crossflop_upload")?,
                download: shim.find("crossflop_download")?,
                copy: shim.find("crossflop_copy")?,
                fill: shim.find("crossflop_fill")?,
                shim,
            }
        })
    }

    /// OpenMP counts every vendor's GPUs, and OpenACC those of the target's.
    pub fn count(&self) -> usize {
        static HANDLER: Once = Once::new();
        // SAFETY: the call has no precondition.
        let count = unsafe { (self.count)() };
        // The runtime has now set its handlers, and the last to be set is the first to run.
        HANDLER.call_once(|| _ = atexit(skip_the_runtimes_handlers));
        count.try_into().unwrap_or(0)
    }

    /// Makes the device this thread's current one.
    pub fn enter(&self, device: c_int) -> Entered {
        CALLS.fetch_add(1, Ordering::SeqCst);
        // SAFETY: the runtime checks the number.
        unsafe { (self.enter)(device) };
        scopeguard::guard((), |()| _ = CALLS.fetch_sub(1, Ordering::SeqCst))
    }
}

pub(super) fn kernels(device: &Device, builder: Builder) -> Kernels {
    let dialect = if device.id.api == Api::OpenMp { &translate::OPENMP } else { &translate::OPENACC };
    Kernels::new(builder, Translator::new(dialect, device.limits), PROBE)
}

/// The first call for a target also puts all that [`Runtime::open`] needs in the cache.
fn builder(target: Target) -> Result<Builder> {
    static READY: Mutex<Vec<(Target, Builder)>> = Mutex::new(Vec::new());
    let mut ready = lock(&READY);
    if let Some((_, builder)) = ready.iter().find(|(known, _)| *known == target) {
        return Ok(builder.clone());
    }
    let builder = target.builder()?;
    builder.build(&source(&target), &[])?;
    for name in runtime_files(&target, &builder) {
        builder.recipe.with(name).build(|| read_runtime_file(&builder, name))?;
    }
    ready.push((target, builder.clone()));
    Ok(builder)
}

pub(crate) fn build(device: &Device, step: &Step) -> Result<Option<Built>> {
    kernels(device, builder(Target::new(device.id.api, device.arch.as_deref())?)?).build(step)
}

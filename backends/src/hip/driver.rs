//! HIP's runtime: what its statuses mean, and the calls in which it differs from CUDA's driver.

use std::{ffi::c_int, fmt, sync::LazyLock};

use super::bindings::{self as sys, HipCalls};
use crate::{
    Error, Launch, Limits, Result,
    device::within,
    streams::{Calls, Context, Driver, Flags, Route, Vendor},
    toolchain::{Handle, Library, LibrarySpec, Statuses},
};

pub(super) const RUNTIME: LibrarySpec =
    LibrarySpec { may_need: &["hsakmt", "hsa-runtime64", "amd_comgr"], ..LibrarySpec::rocm("libamdhip64", "amdhip64") };

const UNSUPPORTED: [c_int; 4] = [
    sys::hipErrorOutOfMemory,
    sys::hipErrorNoBinaryForGpu,
    sys::hipErrorLaunchOutOfResources,
    sys::hipErrorNotSupported,
];

/// These come from a running kernel or from the hardware, and leave the device unusable.
const FATAL: [c_int; 8] = [
    sys::hipErrorDeinitialized,
    sys::hipErrorECCNotCorrectable,
    sys::hipErrorIllegalAddress,
    sys::hipErrorLaunchTimeOut,
    sys::hipErrorContextIsDestroyed,
    sys::hipErrorAssert,
    sys::hipErrorLaunchFailure,
    sys::hipErrorUnknown,
];

pub(super) const STATUSES: Statuses = Statuses(|status, doing| {
    let name = Runtime::get().map(|hip| {
        // SAFETY: the call has no precondition. It clears the error, which rocBLAS would later take for its own.
        unsafe { (hip.calls.hipGetLastError)() };
        hip.library.status_name("hipGetErrorName", status)
    });
    let message = format!("{doing}: {}", name.unwrap_or_default());
    match status {
        _ if UNSUPPORTED.contains(&status) => Error::Unsupported(message),
        _ if FATAL.contains(&status) => Error::Lost(message),
        _ => Error::Failed(message),
    }
});

const FLAGS: Flags = Flags {
    stream: sys::hipStreamNonBlocking,
    pinned: sys::hipHostMallocPortable,
    mapped: sys::hipHostMallocMapped | sys::hipHostMallocCoherent,
    // A default event writes the caches back and empties them, which CUDA's do not. No sample would be warm.
    event: sys::hipEventDisableSystemFence,
};

/// A version as `HIP_VERSION` has it: 50700000 for 5.7.0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version(pub c_int);

impl Version {
    pub fn major(self) -> c_int {
        self.0 / 10_000_000
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major(), self.0 / 100_000 % 100, self.0 % 100_000)
    }
}

pub(super) struct Runtime {
    pub library: Library,
    pub calls: &'static HipCalls,
    pub driver: Driver,
}

impl Runtime {
    pub fn get() -> Result<&'static Self> {
        static OPENED: LazyLock<Result<Runtime>> = LazyLock::new(|| {
            let library = Library::open(&RUNTIME)?;
            let calls = Box::leak(Box::new(HipCalls::find_in(&library)?));
            let driver = Driver { calls: Calls::find_in(&library)?, flags: FLAGS, statuses: STATUSES, vendor: calls };
            Ok(Runtime { library, calls, driver })
        });
        OPENED.as_ref().map_err(Error::clone)
    }

    pub fn version(&self) -> Result<Version> {
        // SAFETY: the pointer is to a live integer.
        STATUSES.ask("asking for HIP's version", |it| unsafe { (self.calls.hipRuntimeGetVersion)(it) }).map(Version)
    }
}

impl Vendor for HipCalls {
    fn enter(&self, context: Context) -> Result<()> {
        // SAFETY: the runtime checks the device's number.
        STATUSES.check(unsafe { (self.hipSetDevice)(context.device) }, "choosing the device")
    }

    fn enable_peer_access(&self, peer: Context) -> Result<()> {
        // SAFETY: the runtime checks the device's number.
        let status = unsafe { (self.hipDeviceEnablePeerAccess)(peer.device, 0) };
        let enabled = STATUSES.check(status, "enabling peer access");
        if status == sys::hipErrorPeerAccessAlreadyEnabled { Ok(()) } else { enabled }
    }

    unsafe fn copy(&self, route: Route, bytes: usize, stream: Handle) -> Result<()> {
        // SAFETY: the caller vouches for the stream and both ends.
        let status = unsafe {
            let copy = |to, from, kind| (self.hipMemcpyAsync)(to, from, bytes, kind, stream);
            match route {
                Route::Within { from, to } => copy(to, from, sys::hipMemcpyDeviceToDevice),
                Route::Upload { from, to } => copy(to, from.expose_provenance(), sys::hipMemcpyHostToDevice),
                Route::Download { from, to } => copy(to.expose_provenance(), from, sys::hipMemcpyDeviceToHost),
                Route::Across { from: (from, sender), to: (to, receiver) } => {
                    (self.hipMemcpyPeerAsync)(to, receiver.device, from, sender.device, bytes, stream)
                }
            }
        };
        STATUSES.check(status, "copying")
    }

    /// Skips a launch past the kernel's own limits, which would otherwise fail with the status of a crash.
    unsafe fn configure(&self, function: Handle, launch: &Launch, limits: Limits) -> Result<()> {
        let doing = format!("finding the kernel `{}`", launch.entry);
        // SAFETY: the caller vouches that the function is loaded.
        let attribute = |which| STATUSES.ask(&doing, |it| unsafe { (self.hipFuncGetAttribute)(it, which, function) });
        let threads = launch.block.into_iter().map(i64::from).product::<i64>();
        let most = attribute(sys::HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        within(threads, most.into(), "invocations in a workgroup of this kernel")?;
        let bytes = i64::from(launch.shared_bytes) + i64::from(attribute(sys::HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?);
        within(bytes, limits.workgroup_bytes.into(), "bytes of workgroup memory")
    }
}

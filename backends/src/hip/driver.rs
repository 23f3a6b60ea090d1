//! HIP's runtime: the functions, constants and layouts that are HIP's alone, what its statuses mean, and the calls in
//! which it differs from CUDA's driver.
//!
//! The tables are the same from ROCm 5.7 to 7. `headers.rs` holds them, and those shared with CUDA, to the headers.

#![allow(non_upper_case_globals, non_snake_case, reason = "the headers' names")]

use std::{
    ffi::{c_char, c_int, c_uint},
    sync::LazyLock,
};

use crate::{
    Error, Launch, Limits, Result,
    device::within,
    streams::{Address, Calls, Context, Driver, Flags, Route, Vendor},
    toolchain::{Handle, Library, LibrarySpec, Statuses, functions},
};

macro_rules! checked_constants {
    ($($name:ident: $type:ty = $value:literal;)*) => {
        $(pub(super) const $name: $type = $value;)*

        #[cfg(test)]
        pub(super) const CONSTANTS: &[(&str, i64)] = &[$((stringify!($name), $name as i64)),*];
    };
}

macro_rules! checked_struct {
    ($(#[$about:meta])* $name:ident { $($field:ident: $type:ty,)* }) => {
        $(#[$about])*
        #[repr(C)]
        pub(super) struct $name {
            $(pub $field: $type,)*
        }

        #[cfg(test)]
        impl $name {
            /// Each field, its offset and its type. The name of one that stands for several begins with `_`.
            pub const FIELDS: &[(&str, usize, &str)] =
                &[$((stringify!($field), std::mem::offset_of!($name, $field), stringify!($type))),*];
        }
    };
}

functions! {
    pub(super) HipCalls;
    hipInit(flags: c_uint);
    hipRuntimeGetVersion(version: *mut c_int);
    hipGetLastError();
    hipGetDeviceCount(count: *mut c_int);
    hipGetDeviceProperties(properties: *mut Properties, device: c_int);
    hipDeviceGetPCIBusId(text: *mut c_char, room: c_int, device: c_int);
    hipDeviceEnablePeerAccess(peer: c_int, flags: c_uint);
    hipSetDevice(device: c_int);
    hipMemcpyAsync(to: Address, from: Address, bytes: usize, kind: c_int, stream: Handle);
    hipMemcpyPeerAsync(to: Address, receiver: c_int, from: Address, sender: c_int, bytes: usize, stream: Handle);
    hipFuncGetAttribute(value: *mut c_int, which: c_int, function: Handle);
}

checked_constants! {
    hipErrorOutOfMemory: c_int = 2;
    hipErrorDeinitialized: c_int = 4;
    hipErrorNoDevice: c_int = 100;
    hipErrorInvalidDevice: c_int = 101;
    hipErrorNoBinaryForGpu: c_int = 209;
    hipErrorECCNotCorrectable: c_int = 214;
    hipErrorIllegalAddress: c_int = 700;
    hipErrorLaunchOutOfResources: c_int = 701;
    hipErrorLaunchTimeOut: c_int = 702;
    hipErrorPeerAccessAlreadyEnabled: c_int = 704;
    hipErrorContextIsDestroyed: c_int = 709;
    hipErrorAssert: c_int = 710;
    hipErrorLaunchFailure: c_int = 719;
    hipErrorNotSupported: c_int = 801;
    hipErrorUnknown: c_int = 999;
    hipStreamNonBlocking: c_uint = 1;
    hipHostMallocPortable: c_uint = 1;
    hipHostMallocMapped: c_uint = 2;
    hipHostMallocCoherent: c_uint = 0x4000_0000;
    hipEventDisableSystemFence: c_uint = 0x2000_0000;
    hipMemcpyHostToDevice: c_int = 1;
    hipMemcpyDeviceToHost: c_int = 2;
    hipMemcpyDeviceToDevice: c_int = 3;
    HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: c_int = 0;
    HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: c_int = 1;
}

checked_struct! {
    /// This is `hipDeviceProp_t` of ROCm 5. Later headers call it `hipDeviceProp_tR0000`, and later libraries
    /// still fill it for the function's plain name. No attribute tells a GPU's architecture.
    Properties {
        name: [c_char; 256],
        totalGlobalMem: usize,
        sharedMemPerBlock: usize,
        _registers: [c_int; 2],
        maxThreadsPerBlock: c_int,
        maxThreadsDim: [c_int; 3],
        maxGridSize: [c_int; 3],
        _clocks: [c_int; 7],
        multiProcessorCount: c_int,
        l2CacheSize: c_int,
        _modes: [c_int; 13],
        gcnArchName: [c_char; 256],
        integrated: c_int,
        _rest: [usize; 17],
    }
}

pub(super) const RUNTIME: LibrarySpec =
    LibrarySpec { may_need: &["hsakmt", "hsa-runtime64", "amd_comgr"], ..LibrarySpec::rocm("libamdhip64", "amdhip64") };

pub(super) const STATUSES: Statuses = Statuses(|status, doing| {
    let name = Runtime::get().map(|hip| {
        // SAFETY: the call has no precondition. It clears the error, which rocBLAS would later take for its own.
        unsafe { (hip.calls.hipGetLastError)() };
        hip.library.status_name("hipGetErrorName", status)
    });
    let message = format!("{doing}: {}", name.unwrap_or_default());
    match status {
        hipErrorOutOfMemory | hipErrorNoBinaryForGpu | hipErrorLaunchOutOfResources | hipErrorNotSupported => {
            Error::Unsupported(message)
        }
        // These come from the hardware or the runtime, and leave the device unusable.
        hipErrorDeinitialized | hipErrorECCNotCorrectable | hipErrorContextIsDestroyed | hipErrorUnknown => {
            Error::Lost(message)
        }
        // So do these, which come from a running kernel.
        hipErrorIllegalAddress | hipErrorLaunchTimeOut | hipErrorAssert | hipErrorLaunchFailure => Error::Lost(message),
        _ => Error::Failed(message),
    }
});

const FLAGS: Flags = Flags {
    stream: hipStreamNonBlocking,
    pinned: hipHostMallocPortable,
    mapped: hipHostMallocMapped | hipHostMallocCoherent,
    // A default event writes the caches back and empties them, which CUDA's do not. No sample would be warm.
    event: hipEventDisableSystemFence,
};

/// A version as `HIP_VERSION` has it: 50700000 for 5.7.0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, derive_more::Display)]
#[display("{}.{}.{}", self.major(), _0 / 100_000 % 100, _0 % 100_000)]
pub(super) struct Version(pub c_int);

impl Version {
    pub fn major(self) -> c_int {
        self.0 / 10_000_000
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
        if status == hipErrorPeerAccessAlreadyEnabled { Ok(()) } else { enabled }
    }

    unsafe fn copy(&self, route: Route, bytes: usize, stream: Handle) -> Result<()> {
        // SAFETY: the caller vouches for the stream and both ends.
        let status = unsafe {
            let copy = |to, from, kind| (self.hipMemcpyAsync)(to, from, bytes, kind, stream);
            match route {
                Route::Within { from, to } => copy(to, from, hipMemcpyDeviceToDevice),
                Route::Upload { from, to } => copy(to, from.expose_provenance(), hipMemcpyHostToDevice),
                Route::Download { from, to } => copy(to.expose_provenance(), from, hipMemcpyDeviceToHost),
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
        let most = attribute(HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        within(threads, most.into(), "invocations in a workgroup of this kernel")?;
        let bytes = i64::from(launch.shared_bytes) + i64::from(attribute(HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?);
        within(bytes, limits.workgroup_bytes.into(), "bytes of workgroup memory")
    }
}

//! Loads HIP's runtime, and turns its statuses into errors.

use std::{
    ffi::{CStr, c_char, c_int},
    sync::LazyLock,
};

use super::bindings::{self as sys, Naming, Runtime};
use crate::{Error, Result, toolchain::Library};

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

/// Up to the first NUL.
pub(super) fn text(characters: &[c_char]) -> String {
    let bytes: &[u8] = bytemuck::cast_slice(characters);
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).trim().to_owned()
}

/// What the library's `function` calls a status.
pub(super) fn name_of(status: c_int, library: &Library, function: &str) -> String {
    // SAFETY: each such function takes any status, and gives a constant string or null.
    let name = unsafe {
        let name = library.find::<Naming>(function).ok().map(|name| name(status)).filter(|name| !name.is_null());
        name.map(|name| CStr::from_ptr(name).to_string_lossy())
    };
    name.map_or_else(|| format!("error {status}"), |name| format!("{name} ({status})"))
}

/// 50700000 for 5.7.0, as `HIP_VERSION` has it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version(pub c_int);

impl Version {
    pub fn major(self) -> c_int {
        self.0 / 10_000_000
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}.{}", self.major(), self.0 / 100_000 % 100, self.0 % 100_000)
    }
}

impl Runtime {
    pub fn get() -> Result<&'static Self> {
        static RUNTIME: LazyLock<Result<Runtime>> = LazyLock::new(Runtime::open);
        RUNTIME.as_ref().map_err(Error::clone)
    }

    pub fn check(&self, status: c_int, doing: &str) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: it has no precondition. Else rocBLAS would find this error later, and take it for its own.
        unsafe { (self.hipGetLastError)() };
        let message = format!("{doing}: {}", name_of(status, &self.library, "hipGetErrorName"));
        Err(match status {
            _ if UNSUPPORTED.contains(&status) => Error::Unsupported(message),
            _ if FATAL.contains(&status) => Error::Lost(message),
            _ => Error::Failed(message),
        })
    }

    /// What a call writes through the pointer that it is given.
    pub fn ask<T: Default>(&self, doing: &str, call: impl FnOnce(*mut T) -> c_int) -> Result<T> {
        let mut answer = T::default();
        self.check(call(&raw mut answer), doing).map(|()| answer)
    }

    pub fn version(&self) -> Result<Version> {
        // SAFETY: the pointer is to a live integer.
        self.ask("asking for HIP's version", |it| unsafe { (self.hipRuntimeGetVersion)(it) }).map(Version)
    }

    /// Whether one device can be let into another's memory.
    pub fn reaches(&self, device: c_int, other: c_int) -> Result<bool> {
        // SAFETY: the pointer is to a live integer, and the runtime checks the ordinals.
        let can =
            self.ask("asking about peer access", |it| unsafe { (self.hipDeviceCanAccessPeer)(it, device, other) });
        can.map(|can| can != 0)
    }
}

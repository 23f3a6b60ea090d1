//! The functions, constants and layouts of ROCm that are used, under the names that its headers give them.
//!
//! All are the same from ROCm 5.7 to 7. `headers.rs` holds these tables to the headers.

#![allow(non_upper_case_globals, non_snake_case, reason = "the headers' names")]

use std::ffi::{c_char, c_int, c_uint, c_void};

use crate::toolchain::{Library, Toolkit, Wanted, functions};

/// A stream, an event, a module, a function or a program.
pub(super) type Handle = *mut c_void;
pub(super) type Text = *const c_char;
/// `hipGetErrorName` and `hiprtcGetErrorString`.
pub(super) type Naming = unsafe extern "C" fn(c_int) -> Text;

macro_rules! checked_functions {
    ($name:ident($wanted:expr); $($function:ident($($argument:ident: $type:ty),*);)*) => {
        functions! { pub(super) $name($wanted); $($function($($argument: $type),*);)* }

        #[cfg(test)]
        impl $name {
            pub const FUNCTIONS: &[(&str, &[&str])] = &[$((stringify!($function), &[$(stringify!($type)),*])),*];
        }
    };
}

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
            /// Each with its offset and its type. The name of one that stands for several begins with `_`.
            pub const FIELDS: &[(&str, usize, &str)] =
                &[$((stringify!($field), std::mem::offset_of!($name, $field), stringify!($type))),*];
        }
    };
}

pub(super) const RUNTIME: Wanted = Wanted {
    toolkit: Toolkit::Rocm,
    title: "libamdhip64",
    stem: "amdhip64",
    versions: &[7, 6, 5],
    needs: &[],
    with: &["hsakmt", "hsa-runtime64", "amd_comgr"],
};

const HIPRTC: Wanted = Wanted { title: "hiprtc", stem: "hiprtc", with: &["amd_comgr", "hiprtc-builtins"], ..RUNTIME };

/// hiprtc began inside the runtime, and some packages of ROCm have it nowhere else.
fn home_of_hiprtc() -> Wanted {
    // SAFETY: the symbol is not used.
    let has_it = |wanted| Library::open(wanted).and_then(|it| unsafe { it.find::<Handle>("hiprtcVersion") }).is_ok();
    if !has_it(&HIPRTC) && has_it(&RUNTIME) { Wanted { with: HIPRTC.with, ..RUNTIME } } else { HIPRTC }
}

checked_functions! {
    Runtime(RUNTIME);
    hipInit(flags: c_uint);
    hipRuntimeGetVersion(version: *mut c_int);
    hipGetLastError();
    hipGetDeviceCount(count: *mut c_int);
    hipGetDeviceProperties(properties: *mut Properties, device: c_int);
    hipDeviceGetPCIBusId(text: *mut c_char, room: c_int, device: c_int);
    hipDeviceCanAccessPeer(can: *mut c_int, device: c_int, peer: c_int);
    hipDeviceEnablePeerAccess(peer: c_int, flags: c_uint);
    hipSetDevice(device: c_int);
    hipStreamCreateWithFlags(stream: *mut Handle, flags: c_uint);
    hipStreamSynchronize(stream: Handle);
    hipStreamDestroy(stream: Handle);
    hipMemGetInfo(free: *mut usize, total: *mut usize);
    hipMalloc(at: *mut *mut c_void, bytes: usize);
    hipFree(at: *mut c_void);
    hipHostMalloc(at: *mut *mut c_void, bytes: usize, flags: c_uint);
    hipHostGetDevicePointer(at: *mut *mut c_void, host: *mut c_void, flags: c_uint);
    hipHostFree(at: *mut c_void);
    hipMemcpyAsync(to: *mut c_void, from: *const c_void, bytes: usize, kind: c_int, stream: Handle);
    hipMemcpyPeerAsync(to: *mut c_void, receiver: c_int, from: *const c_void, sender: c_int, bytes: usize, stream: Handle);
    hipMemsetD8Async(at: *mut c_void, value: u8, count: usize, stream: Handle);
    hipMemsetD32Async(at: *mut c_void, value: c_int, count: usize, stream: Handle);
    hipModuleLoadData(module: *mut Handle, image: *const c_void);
    hipModuleUnload(module: Handle);
    hipModuleGetFunction(function: *mut Handle, module: Handle, name: Text);
    hipFuncGetAttribute(value: *mut c_int, which: c_int, function: Handle);
    hipModuleLaunchKernel(
        function: Handle, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint, block_y: c_uint,
        block_z: c_uint, shared_bytes: c_uint, stream: Handle, arguments: *mut *mut c_void, extra: *mut *mut c_void
    );
    hipEventCreateWithFlags(event: *mut Handle, flags: c_uint);
    hipEventRecord(event: Handle, stream: Handle);
    hipEventElapsedTime(milliseconds: *mut f32, start: Handle, end: Handle);
    hipEventDestroy(event: Handle);
}

checked_functions! {
    Hiprtc(home_of_hiprtc());
    hiprtcVersion(major: *mut c_int, minor: *mut c_int);
    hiprtcCreateProgram(program: *mut Handle, source: Text, name: Text, headers: c_int, texts: *const Text, names: *const Text);
    hiprtcDestroyProgram(program: *mut Handle);
    hiprtcAddNameExpression(program: Handle, expression: Text);
    hiprtcCompileProgram(program: Handle, count: c_int, options: *const Text);
    hiprtcGetLoweredName(program: Handle, expression: Text, name: *mut Text);
    hiprtcGetProgramLogSize(program: Handle, bytes: *mut usize);
    hiprtcGetProgramLog(program: Handle, log: *mut c_char);
    hiprtcGetCodeSize(program: Handle, bytes: *mut usize);
    hiprtcGetCode(program: Handle, code: *mut c_char);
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
    hipEventDefault: c_uint = 0;
    hipEventDisableSystemFence: c_uint = 0x2000_0000;
    hipMemcpyHostToDevice: c_int = 1;
    hipMemcpyDeviceToHost: c_int = 2;
    hipMemcpyDeviceToDevice: c_int = 3;
    HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: c_int = 0;
    HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: c_int = 1;
}

checked_struct! {
    /// `hipDeviceProp_t` of ROCm 5. Later headers call it `hipDeviceProp_tR0000`, and later libraries still fill it
    /// for the function's plain name. No attribute tells a GPU's architecture.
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

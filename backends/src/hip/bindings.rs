//! The functions, constants and layouts that are HIP's alone, under the names that its headers give them.
//!
//! All are the same from ROCm 5.7 to 7. `headers.rs` holds these tables, and those shared with CUDA, to the headers.

#![allow(non_upper_case_globals, non_snake_case, reason = "the headers' names")]

use std::ffi::{c_char, c_int, c_uint};

use crate::{
    streams::Address,
    toolchain::{Handle, functions},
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

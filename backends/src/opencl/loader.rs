//! Loads the OpenCL loader at run time.
//!
//! The `ocl` crate expects the linker to supply the `cl*` functions. They are defined here, and
//! each forwards to the system's library, so the binary starts on a machine that has none.

use std::{ffi::c_void, ptr, sync::LazyLock};

use libloading::Library;

const FILE: &str = if cfg!(windows) { "OpenCL.dll" } else { "libOpenCL.so.1" };

// SAFETY: the OpenCL loader's initialisers have no preconditions.
static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| unsafe { Library::new(FILE) }.ok());

pub(super) fn is_present() -> bool {
    LIBRARY.is_some()
}

/// This stands for any pointer or handle.
type P = *mut c_void;
/// This stands for `cl_uint`, `cl_bool`, or the name of a property.
type U = u32;
/// This is `cl_bitfield`.
type Bits = u64;
type Size = usize;
type Status = i32;

/// What a function returns when the library, or the symbol, is not there.
trait Missing {
    const MISSING: Self;
}

impl Missing for Status {
    /// This is `CL_INVALID_OPERATION`.
    const MISSING: Self = -59;
}

impl Missing for P {
    const MISSING: Self = ptr::null_mut();
}

macro_rules! forward {
    ($($($name:ident)|+: $arguments:tt -> $result:ty;)*) => { $($(forward!(@one $name $arguments $result);)+)* };
    (@one $name:ident ($($argument:ident: $ty:ty),*) $result:ty) => {
        #[unsafe(no_mangle)]
        unsafe extern "system" fn $name($($argument: $ty),*) -> $result {
            type Function = unsafe extern "system" fn($($ty),*) -> $result;
            static FUNCTION: LazyLock<Option<Function>> = LazyLock::new(|| {
                // SAFETY: the signature is the specification's, and the library is never unloaded.
                unsafe { LIBRARY.as_ref()?.get(stringify!($name)) }.ok().map(|symbol| *symbol)
            });
            // SAFETY: the caller keeps the contract of the function that this one stands for.
            FUNCTION.map_or(Missing::MISSING, |function| unsafe { function($($argument),*) })
        }
    };
}

forward! {
    clGetPlatformIDs: (room: U, platforms: P, count: P) -> Status;
    clGetDeviceIDs: (platform: P, kind: Bits, room: U, devices: P, count: P) -> Status;
    clGetExtensionFunctionAddressForPlatform: (platform: P, name: P) -> P;

    clGetPlatformInfo | clGetDeviceInfo | clGetContextInfo | clGetCommandQueueInfo | clGetMemObjectInfo
        | clGetImageInfo | clGetSamplerInfo | clGetProgramInfo | clGetKernelInfo | clGetEventInfo
        | clGetEventProfilingInfo: (object: P, name: U, room: Size, value: P, size: P) -> Status;
    clGetProgramBuildInfo | clGetKernelWorkGroupInfo: (object: P, device: P, name: U, room: Size, value: P, size: P) -> Status;
    clGetKernelArgInfo: (kernel: P, index: U, name: U, room: Size, value: P, size: P) -> Status;

    clRetainDevice | clRetainContext | clRetainCommandQueue | clRetainMemObject | clRetainSampler
        | clRetainProgram | clRetainKernel | clRetainEvent
        | clReleaseDevice | clReleaseContext | clReleaseCommandQueue | clReleaseMemObject | clReleaseSampler
        | clReleaseProgram | clReleaseKernel | clReleaseEvent | clFlush | clFinish: (object: P) -> Status;

    clCreateContext: (properties: P, count: U, devices: P, notify: P, data: P, status: P) -> P;
    clCreateCommandQueue: (context: P, device: P, properties: Bits, status: P) -> P;
    clCreateBuffer: (context: P, flags: Bits, size: Size, host: P, status: P) -> P;
    clCreateSubBuffer: (buffer: P, flags: Bits, kind: U, region: P, status: P) -> P;
    clCreateSampler: (context: P, normalised: U, addressing: U, filter: U, status: P) -> P;
    clCreateProgramWithSource: (context: P, count: U, strings: P, lengths: P, status: P) -> P;
    clCreateProgramWithBinary: (context: P, count: U, devices: P, lengths: P, binaries: P, each: P, status: P) -> P;
    clBuildProgram: (program: P, count: U, devices: P, options: P, notify: P, data: P) -> Status;
    clCreateKernel: (program: P, name: P, status: P) -> P;
    clSetKernelArg: (kernel: P, index: U, size: Size, value: P) -> Status;

    clSetUserEventStatus: (event: P, status: Status) -> Status;
    clSetEventCallback: (event: P, when: Status, notify: P, data: P) -> Status;
    clWaitForEvents: (count: U, events: P) -> Status;

    clEnqueueMarkerWithWaitList: (queue: P, waits: U, after: P, event: P) -> Status;
    clEnqueueReadBuffer | clEnqueueWriteBuffer:
        (queue: P, buffer: P, block: U, offset: Size, size: Size, host: P, waits: U, after: P, event: P) -> Status;
    clEnqueueMapBuffer:
        (queue: P, buffer: P, block: U, flags: Bits, offset: Size, size: Size, waits: U, after: P, event: P, status: P) -> P;
    clEnqueueUnmapMemObject: (queue: P, buffer: P, mapped: P, waits: U, after: P, event: P) -> Status;
    clEnqueueFillBuffer:
        (queue: P, buffer: P, pattern: P, width: Size, offset: Size, size: Size, waits: U, after: P, event: P) -> Status;
    clEnqueueCopyBuffer:
        (queue: P, from: P, to: P, from_at: Size, to_at: Size, size: Size, waits: U, after: P, event: P) -> Status;
    clEnqueueNDRangeKernel:
        (queue: P, kernel: P, dimensions: U, offset: P, global: P, local: P, waits: U, after: P, event: P) -> Status;
}

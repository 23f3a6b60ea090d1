//! Defines the `cl*` functions that the `ocl` crate expects from the linker. Each forwards to the system's loader,
//! which is opened at run time, so the binary starts on a machine that has none.

use std::{ffi::c_void, ptr, sync::LazyLock};

use libloading::Library;

const FILE: &str = if cfg!(windows) { "OpenCL.dll" } else { "libOpenCL.so.1" };

// SAFETY: the OpenCL loader's initialisers have no preconditions.
pub(super) static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| unsafe { Library::new(FILE) }.ok());

/// This stands for any pointer or handle.
type P = *mut c_void;
/// This stands for `cl_uint`, `cl_bool`, or the name of a property.
type U = u32;
/// This is `cl_bitfield`.
type Bits = u64;
type Size = usize;
type Status = i32;

const CL_INVALID_OPERATION: Status = -59;

/// Defines functions that have one type of result. Each returns `$missing` if the library or its symbol is not there.
macro_rules! forward {
    (returning $result:ty, or $missing:expr; $($($name:ident)|+: $arguments:tt;)*) => {
        $($(forward!(@one $name $arguments $result, $missing);)+)*
    };
    (@one $name:ident ($($argument:ident: $ty:ty),*) $result:ty, $missing:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "system" fn $name($($argument: $ty),*) -> $result {
            type Function = unsafe extern "system" fn($($ty),*) -> $result;
            static FUNCTION: LazyLock<Option<Function>> = LazyLock::new(|| {
                // SAFETY: the signature is the specification's, and the library is never unloaded.
                unsafe { LIBRARY.as_ref()?.get(stringify!($name)) }.ok().map(|symbol| *symbol)
            });
            // SAFETY: the caller keeps the contract of the function that this one stands for.
            FUNCTION.map_or($missing, |function| unsafe { function($($argument),*) })
        }
    };
}

forward! {
    returning Status, or CL_INVALID_OPERATION;
    clGetPlatformIDs: (room: U, platforms: P, count: P);
    clGetDeviceIDs: (platform: P, kind: Bits, room: U, devices: P, count: P);

    clGetPlatformInfo | clGetDeviceInfo | clGetContextInfo | clGetCommandQueueInfo | clGetMemObjectInfo
        | clGetImageInfo | clGetSamplerInfo | clGetProgramInfo | clGetKernelInfo | clGetEventInfo
        | clGetEventProfilingInfo: (object: P, name: U, room: Size, value: P, size: P);
    clGetProgramBuildInfo | clGetKernelWorkGroupInfo: (object: P, device: P, name: U, room: Size, value: P, size: P);
    clGetKernelArgInfo: (kernel: P, index: U, name: U, room: Size, value: P, size: P);

    clRetainDevice | clRetainContext | clRetainCommandQueue | clRetainMemObject | clRetainSampler
        | clRetainProgram | clRetainKernel | clRetainEvent
        | clReleaseDevice | clReleaseContext | clReleaseCommandQueue | clReleaseMemObject | clReleaseSampler
        | clReleaseProgram | clReleaseKernel | clReleaseEvent | clFlush | clFinish: (object: P);

    clBuildProgram: (program: P, count: U, devices: P, options: P, notify: P, data: P);
    clSetKernelArg: (kernel: P, index: U, size: Size, value: P);

    clSetUserEventStatus: (event: P, status: Status);
    clSetEventCallback: (event: P, when: Status, notify: P, data: P);
    clWaitForEvents: (count: U, events: P);

    clEnqueueMarkerWithWaitList: (queue: P, waits: U, after: P, event: P);
    clEnqueueReadBuffer | clEnqueueWriteBuffer:
        (queue: P, buffer: P, block: U, offset: Size, size: Size, host: P, waits: U, after: P, event: P);
    clEnqueueUnmapMemObject: (queue: P, buffer: P, mapped: P, waits: U, after: P, event: P);
    clEnqueueFillBuffer:
        (queue: P, buffer: P, pattern: P, width: Size, offset: Size, size: Size, waits: U, after: P, event: P);
    clEnqueueCopyBuffer:
        (queue: P, from: P, to: P, from_at: Size, to_at: Size, size: Size, waits: U, after: P, event: P);
    clEnqueueNDRangeKernel:
        (queue: P, kernel: P, dimensions: U, offset: P, global: P, local: P, waits: U, after: P, event: P);
}

forward! {
    returning P, or ptr::null_mut();
    clGetExtensionFunctionAddressForPlatform: (platform: P, name: P);
    clCreateContext: (properties: P, count: U, devices: P, notify: P, data: P, status: P);
    clCreateCommandQueue: (context: P, device: P, properties: Bits, status: P);
    clCreateBuffer: (context: P, flags: Bits, size: Size, host: P, status: P);
    clCreateSubBuffer: (buffer: P, flags: Bits, kind: U, region: P, status: P);
    clCreateSampler: (context: P, normalised: U, addressing: U, filter: U, status: P);
    clCreateProgramWithSource: (context: P, count: U, strings: P, lengths: P, status: P);
    clCreateProgramWithBinary: (context: P, count: U, devices: P, lengths: P, binaries: P, each: P, status: P);
    clCreateKernel: (program: P, name: P, status: P);
    clEnqueueMapBuffer:
        (queue: P, buffer: P, block: U, flags: Bits, offset: Size, size: Size, waits: U, after: P, event: P, status: P);
}

//! CUDA's driver: what its statuses mean, and the calls in which it differs from HIP's runtime.

use std::{
    ffi::{CStr, c_int},
    path::Path,
    ptr,
    sync::LazyLock,
};

use cudarc::driver::{
    DriverError, result,
    sys::{self, CUresult},
};

use crate::{
    Error, Launch, Limits, Result, TensorMap,
    streams::{Address, Calls, Context, Driver, Flags, Route, Vendor},
    toolchain::{Handle, Library, Statuses, Text, text},
};

const UNSUPPORTED: [CUresult; 4] = [
    CUresult::CUDA_ERROR_OUT_OF_MEMORY,
    CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU,
    CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
    CUresult::CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
];

/// The driver's library, which has to be present.
pub(super) fn library() -> Library {
    // SAFETY: loading the driver's library has no precondition.
    Library::new("libcuda", Path::new("libcuda"), unsafe { sys::culib() })
}

/// What `cuGetErrorString` or `cuGetErrorName` says of a status.
fn describe(function: &str, status: c_int) -> Option<String> {
    let mut text = ptr::null();
    // SAFETY: both functions have this type, take any status, and write a constant string or null.
    unsafe {
        library().find::<unsafe extern "C" fn(c_int, *mut Text) -> c_int>(function).ok()?(status, &raw mut text);
        (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into())
    }
}

/// Errors from 700 up come from a running kernel, and leave the context unusable.
fn error(status: c_int, name: String, doing: &str) -> Error {
    let message = format!("{doing}: {} ({name})", describe("cuGetErrorString", status).unwrap_or_default());
    match status {
        _ if UNSUPPORTED.map(|known| known as c_int).contains(&status) => Error::Unsupported(message),
        700.. => Error::Lost(message),
        _ => Error::Failed(message),
    }
}

/// The error of a call through cudarc.
pub(super) fn explain(doing: &str) -> impl Fn(DriverError) -> Error {
    move |DriverError(status)| error(status as c_int, format!("{status:?}"), doing)
}

pub(super) fn get() -> Result<&'static Driver> {
    static DRIVER: LazyLock<Result<Driver>> = LazyLock::new(|| {
        let flags = Flags {
            stream: sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32,
            pinned: sys::CU_MEMHOSTALLOC_PORTABLE,
            mapped: sys::CU_MEMHOSTALLOC_DEVICEMAP,
            event: sys::CUevent_flags::CU_EVENT_DEFAULT as u32,
        };
        let statuses = Statuses(|status, doing| {
            error(status, describe("cuGetErrorName", status).unwrap_or_else(|| format!("error {status}")), doing)
        });
        Ok(Driver { calls: Calls::find_in(&library())?, flags, statuses, vendor: &Cuda })
    });
    DRIVER.as_ref().map_err(Error::clone)
}

pub(super) fn get_attribute(device: sys::CUdevice, which: sys::CUdevice_attribute) -> Result<u32, DriverError> {
    // SAFETY: the driver checks the device's number.
    unsafe { result::device::get_attribute(device, which) }.map(i32::cast_unsigned)
}

/// The array of a device's attributes, each named without its `CU_DEVICE_ATTRIBUTE_`. An error returns from the caller.
macro_rules! attributes {
    ($device:expr, $($name:ident),+) => {
        pastey::paste! {
            [$(super::driver::get_attribute($device, sys::CUdevice_attribute::[<CU_DEVICE_ATTRIBUTE_ $name>])?),+]
        }
    };
}
pub(super) use attributes;

/// The device's compute capability, as 90 for sm_90.
pub(super) fn capability(device: sys::CUdevice) -> Result<i32, DriverError> {
    let [major, minor] = attributes!(device, COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY_MINOR);
    Ok((10 * major + minor).cast_signed())
}

pub(super) fn raw_context(context: Context) -> sys::CUcontext {
    ptr::with_exposed_provenance_mut(context.handle)
}

/// The sizes of a kernel's first parameters. `None` before CUDA 12.4, whose drivers do not tell.
fn parameter_sizes(function: Handle, most: usize) -> Option<Vec<usize>> {
    type ParamInfo = unsafe extern "C" fn(Handle, usize, *mut usize, *mut usize) -> c_int;
    // SAFETY: that is the symbol's signature.
    let info = unsafe { library().find::<ParamInfo>("cuFuncGetParamInfo") }.ok()?;
    let size = |index| {
        let (mut offset, mut size) = (0, 0);
        // SAFETY: the function is loaded, and an index past its parameters is an error.
        (unsafe { info(function, index, &raw mut offset, &raw mut size) } == 0).then_some(size)
    };
    Some((0..most).map_while(size).collect())
}

struct Cuda;

impl Vendor for Cuda {
    fn device(&self, index: usize) -> Result<c_int> {
        result::device::get(index as c_int).map_err(explain("opening the device"))
    }

    /// Every stream of a device is in its primary context, which NVIDIA's libraries use too.
    fn retain(&self, device: c_int) -> Result<Context> {
        // SAFETY: the driver gave out `device`.
        let context = unsafe { result::primary_ctx::retain(device) }.map_err(explain("opening the device"))?;
        Ok(Context { device, handle: context.expose_provenance() })
    }

    fn release(&self, context: Context) {
        // SAFETY: `retain` retained the context.
        unsafe { result::primary_ctx::release(context.device) }.ok();
    }

    fn enter(&self, context: Context) -> Result<()> {
        // SAFETY: the context is retained, and any thread may make it current.
        unsafe { result::ctx::set_current(raw_context(context)) }.map_err(explain("entering the context"))
    }

    fn current(&self) -> Option<Context> {
        let context = result::ctx::get_current().ok()?;
        Some(Context { device: 0, handle: context.map_or(0, <*mut _>::expose_provenance) })
    }

    fn enable_peer_access(&self, peer: Context) -> Result<()> {
        // SAFETY: the context is retained.
        match unsafe { sys::cuCtxEnablePeerAccess(raw_context(peer), 0) } {
            CUresult::CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED => Ok(()),
            status => status.result().map_err(explain("enabling peer access")),
        }
    }

    unsafe fn copy(&self, route: Route, bytes: usize, stream: Handle) -> Result<()> {
        let stream = stream.cast();
        // SAFETY: the caller vouches for the stream and both ends.
        let status = unsafe {
            match route {
                Route::Within { from, to } => sys::cuMemcpyDtoDAsync_v2(to as u64, from as u64, bytes, stream),
                Route::Upload { from, to } => sys::cuMemcpyHtoDAsync_v2(to as u64, from, bytes, stream),
                Route::Download { from, to } => sys::cuMemcpyDtoHAsync_v2(to, from as u64, bytes, stream),
                Route::Across { from: (from, sender), to: (to, receiver) } => {
                    let [sender, receiver] = [sender, receiver].map(raw_context);
                    sys::cuMemcpyPeerAsync(to as u64, receiver, from as u64, sender, bytes, stream)
                }
            }
        };
        status.result().map_err(explain("copying"))
    }

    /// Loads a faulty image again, to get the log of the driver's assembler.
    fn explain_refusal(&self, status: c_int, image: &[u8]) -> Option<Error> {
        use sys::CUjit_option::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
        let faults = [CUresult::CUDA_ERROR_INVALID_PTX, CUresult::CUDA_ERROR_INVALID_IMAGE];
        faults.into_iter().find(|&fault| fault as c_int == status)?;
        let (mut log, mut module, image) = ([0_u8; 4096], ptr::null_mut(), image.as_ptr().cast());
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len())];
        // SAFETY: the image ends in a NUL, there are two options, and the log has the stated size.
        unsafe { sys::cuModuleLoadDataEx(&raw mut module, image, 2, options.as_mut_ptr(), values.as_mut_ptr()) };
        Some(Error::Invalid(format!("the driver refuses it: {}", text(&log))))
    }

    unsafe fn configure(&self, function: Handle, launch: &Launch, _: Limits) -> Result<()> {
        let name = &launch.entry;
        let given = launch.argument_sizes();
        // Counting parameters ends in a failed call, which compute-sanitizer reports, so only users' kernels get it.
        let most = if launch.is_user_code { usize::MAX } else { given.len() };
        if let Some(taken) = parameter_sizes(function, most).filter(|taken| *taken != given) {
            let why = format!("`{name}` takes arguments of {taken:?} bytes, and was given {given:?}");
            return Err(Error::Invalid(why));
        }
        let bytes @ 1.. = launch.shared_bytes else { return Ok(()) };
        let which = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the caller vouches that the function is loaded.
        let status = unsafe { sys::cuFuncSetAttribute(function.cast(), which, bytes.try_into().unwrap_or(i32::MAX)) };
        let too_much = |_| Error::Unsupported(format!("needs {bytes} bytes of shared memory, which is past the limit"));
        status.result().map_err(too_much)
    }

    /// Only sm_90 and later have the copy engine (TMA) that takes these.
    fn encode_tensor_map(&self, map: &TensorMap, start: Address) -> Result<Vec<u8>> {
        let &TensorMap { span, element, columns, box_rows } = map;
        // The engine only moves bytes, so any type of the right size will do.
        let data_type = match element.bytes() {
            1 => sys::CUtensorMapDataType::CU_TENSOR_MAP_DATA_TYPE_UINT8,
            2 => sys::CUtensorMapDataType::CU_TENSOR_MAP_DATA_TYPE_UINT16,
            _ => return Err(Error::Unsupported(format!("crossflop has no tensor maps of {element}"))),
        };
        let pitch = columns * element.bytes();
        if pitch == 0 || !pitch.is_multiple_of(16) {
            let why = format!("the copy engine has no rows of {pitch} bytes, only multiples of 16");
            return Err(Error::Unsupported(why));
        }
        let sides = [columns, span.bytes / pitch];
        let box_sides = [128 / element.bytes() as u32, box_rows];
        // Where a box's row lies in two lines, the next box needs the rest of the second.
        let promotion = match pitch % 128 {
            0 => sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_NONE,
            _ => sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
        };
        let mut encoded = sys::CUtensorMap { opaque: [0; 16] };
        // SAFETY: each array has an entry for both dimensions, but for the pitch, which the first has none of.
        // The matrix lies within the span, and the driver does not read it here. Every CUDA 12 driver has the symbol.
        let status = unsafe {
            sys::cuTensorMapEncodeTiled(
                &raw mut encoded,
                data_type,
                2,
                ptr::without_provenance_mut(start),
                sides.as_ptr(),
                &raw const pitch,
                box_sides.as_ptr(),
                [1, 1].as_ptr(),
                sys::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
                sys::CUtensorMapSwizzle::CU_TENSOR_MAP_SWIZZLE_128B,
                promotion,
                sys::CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
            )
        };
        status.result().map_err(explain("describing a matrix to the copy engine"))?;
        Ok(bytemuck::bytes_of(&encoded.opaque).to_vec())
    }
}

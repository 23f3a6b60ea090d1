//! The parallel primitives, through CUB. It is only headers, so it is compiled on first use.
//!
//! The library has CUDA's runtime linked in. That works in whichever context is current, and takes
//! the driver's streams and addresses as they are.

mod nvcc;

use std::{
    collections::BTreeMap,
    ffi::{CStr, c_char, c_int, c_void},
    path::Path,
    ptr,
    sync::{Mutex, PoisonError},
};

use cudarc::driver::sys::CUstream;
use libloading::Library;

use super::{
    address, devices,
    driver::{Context, Memory, explain},
    libraries::Enqueue,
};
use crate::{Algorithm, Built, Element, Error, Primitive, Result, Span, buffers::Buffers};
use nvcc::Nvcc;

/// The workspace, its bytes, the input, the output, n and the stream. It gives a `cudaError_t`.
type Function = unsafe extern "C" fn(*mut c_void, *mut usize, *const c_void, *mut c_void, c_int, CUstream) -> c_int;

#[derive(Clone, Copy)]
pub(super) struct Cub {
    sum_f32: Function,
    sum_f64: Function,
    scan: Function,
    sort: Function,
    histogram: Function,
    start: unsafe extern "C" fn() -> c_int,
    error_text: unsafe extern "C" fn(c_int) -> *const c_char,
}

impl Cub {
    /// It is kept for each compute capability. So is a refusal, which may take seconds too.
    pub fn get(context: &Context) -> Result<Self> {
        static KNOWN: Mutex<BTreeMap<c_int, Result<Cub>>> = Mutex::new(BTreeMap::new());
        let capability = devices::capability(context.device).map_err(explain("asking for the compute capability"))?;
        let open = || {
            let nvcc = Nvcc::find();
            nvcc::recipe(capability).library(nvcc.clone().map(Nvcc::identity), || nvcc?.compile(capability), Self::load)
        };
        KNOWN.lock().unwrap_or_else(PoisonError::into_inner).entry(capability).or_insert_with(open).clone()
    }

    pub fn build(capability: c_int) -> Result<Built> {
        let nvcc = Nvcc::find();
        nvcc::recipe(capability).build(nvcc.clone().map(Nvcc::identity), || nvcc?.compile(capability))
    }

    fn load(path: &Path) -> Result<Self> {
        // SAFETY: the file is what nvcc made of `routines.cu`, which gives the symbols these signatures.
        let loaded = unsafe { Library::new(path) }.and_then(|library| unsafe {
            let this = Self {
                sum_f32: *library.get("crossflop_sum_f32")?,
                sum_f64: *library.get("crossflop_sum_f64")?,
                scan: *library.get("crossflop_scan")?,
                sort: *library.get("crossflop_sort")?,
                histogram: *library.get("crossflop_histogram")?,
                start: *library.get("crossflop_start")?,
                error_text: *library.get("crossflop_error_text")?,
            };
            // The functions are kept, and so is whatever the runtime has left with the driver.
            std::mem::forget(library);
            Ok(this)
        });
        loaded.map_err(|error| Error::unloadable("CUB", &error))
    }

    fn outcome(&self, status: c_int) -> Result<()> {
        const OUT_OF_MEMORY: c_int = 2;
        /// The driver is older than the runtime, than one of its calls, or than the PTX.
        const OLD_DRIVER: [c_int; 3] = [35, 36, 222];
        if status == 0 {
            return Ok(());
        }
        // SAFETY: the runtime has a static text for any number.
        let message = format!("CUB: {}", unsafe { CStr::from_ptr((self.error_text)(status)) }.to_string_lossy());
        Err(match status {
            OUT_OF_MEMORY => Error::Unsupported(message),
            _ if OLD_DRIVER.contains(&status) => {
                Error::Unsupported(format!("{message}: update the driver, or name an older toolkit in CUDA_HOME"))
            }
            700.. => Error::Lost(message),
            _ => Error::Failed(message),
        })
    }

    pub fn prepare(self, primitive: Primitive, context: &Context, buffers: &Buffers<Memory>) -> Result<Enqueue> {
        let Primitive { algorithm, n, input, output } = primitive;
        let count =
            c_int::try_from(n).map_err(|_| Error::Unsupported(format!("CUB is built for n up to {}", c_int::MAX)))?;
        let (function, input_bytes, output_bytes) = match algorithm {
            Algorithm::Sum(Element::F32) => (self.sum_f32, 4 * n, 4),
            Algorithm::Sum(Element::F64) => (self.sum_f64, 8 * n, 8),
            Algorithm::Sum(other) => return Err(Error::Unsupported(format!("CUB's sum has no {other}"))),
            Algorithm::Scan => (self.scan, 4 * n, 4 * n),
            Algorithm::Sort => (self.sort, 4 * n, 4 * n),
            Algorithm::Histogram => (self.histogram, n, 4 * 256),
        };
        let input = address(buffers, Span { bytes: input_bytes, ..input })?;
        let output = address(buffers, Span { bytes: output_bytes, ..output })?;
        let stream = context.stream;
        let call = move |workspace: Option<&Memory>, mut bytes: usize| {
            let workspace = workspace.map_or(ptr::null_mut(), |memory| memory.0 as _);
            // SAFETY: both extents lie in live buffers, and freeing one drops the routine, as the backend
            // does before the stream. A workspace has the bytes that the same call asked for.
            let status = unsafe { function(workspace, &raw mut bytes, input as _, output as _, count, stream) };
            self.outcome(status).map(|()| bytes)
        };
        // SAFETY: it has no precondition.
        self.outcome(unsafe { (self.start)() })?;
        let bytes = call(None, 0)?;
        let workspace = Memory::new(bytes.max(1) as u64)?;
        Ok(Box::new(move || call(Some(&workspace), bytes).map(drop)))
    }
}

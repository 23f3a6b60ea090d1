//! Loads the library that is made of `routines.cu`, and calls it.

use std::{
    collections::BTreeMap,
    ffi::{CStr, c_int},
    sync::{Mutex, PoisonError},
};

use super::nvcc::{self, Nvcc};
use crate::{
    Algorithm, Built, Element, Error, Primitive, Result,
    cuda::driver::{capability, explain},
    streams::{Address, Memory, Work},
    toolchain::{Handle, Library, Text},
};

/// A routine takes the workspace, its bytes, the input, the output, n and the stream, and gives a `cudaError_t`.
type Function = unsafe extern "C" fn(Address, *mut usize, Address, Address, c_int, Handle) -> c_int;

/// The library for a compute capability. It is kept, and so is a refusal, which may take seconds too.
fn library(capability: c_int) -> Result<Library> {
    static KNOWN: Mutex<BTreeMap<c_int, Result<Library>>> = Mutex::new(BTreeMap::new());
    let open = || {
        let (nvcc, load) = (Nvcc::find(), Library::compiled);
        nvcc::recipe(capability).library(nvcc.clone().map(Nvcc::identity), || nvcc?.compile(capability), load)
    };
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner).entry(capability).or_insert_with(open).clone()
}

pub(crate) fn build(capability: c_int) -> Result<Built> {
    let nvcc = Nvcc::find();
    nvcc::recipe(capability).build(nvcc.clone().map(Nvcc::identity), || nvcc?.compile(capability))
}

fn check(library: &Library, status: c_int) -> Result<()> {
    const OUT_OF_MEMORY: c_int = 2;
    /// These say that the driver is older than the runtime, than one of its calls, or than the PTX.
    const OLD_DRIVER: [c_int; 3] = [35, 36, 222];
    if status == 0 {
        return Ok(());
    }
    // SAFETY: `routines.cu` gives the function this type, and the runtime has a static text for any number.
    let text =
        unsafe { CStr::from_ptr(library.find::<unsafe extern "C" fn(c_int) -> Text>("crossflop_error_text")?(status)) };
    let message = format!("CUB: {}", text.to_string_lossy());
    Err(match status {
        OUT_OF_MEMORY => Error::Unsupported(message),
        _ if OLD_DRIVER.contains(&status) => {
            Error::Unsupported(format!("{message}: update the driver, or name an older toolkit in CUDA_HOME"))
        }
        700.. => Error::Lost(message),
        _ => Error::Failed(message),
    })
}

pub(crate) fn prepare(Primitive { algorithm, n, input, output }: Primitive, memory: &Memory) -> Result<Work> {
    let stream = &memory.streams.main;
    let library = library(capability(stream.context.device).map_err(explain("asking for the compute capability"))?)?;
    let count =
        c_int::try_from(n).map_err(|_| Error::Unsupported(format!("CUB is built for n up to {}", c_int::MAX)))?;
    let (name, input_bytes, output_bytes) = match algorithm {
        Algorithm::Sum(Element::F32) => ("crossflop_sum_f32", 4 * n, 4),
        Algorithm::Sum(Element::F64) => ("crossflop_sum_f64", 8 * n, 8),
        Algorithm::Sum(other) => return Err(Error::Unsupported(format!("CUB's sum has no {other}"))),
        Algorithm::Scan => ("crossflop_scan", 4 * n, 4 * n),
        Algorithm::Sort => ("crossflop_sort", 4 * n, 4 * n),
        Algorithm::Histogram => ("crossflop_histogram", n, 4 * 256),
    };
    let (input, output) =
        (memory.address(input.with_bytes(input_bytes))?, memory.address(output.with_bytes(output_bytes))?);
    // SAFETY: `routines.cu` gives the functions these types, and the second has no precondition.
    let function = unsafe {
        let function = library.find::<Function>(name)?;
        check(&library, library.find::<unsafe extern "C" fn() -> c_int>("crossflop_start")?()).map(|()| function)
    }?;
    let call = move |workspace: Address, mut bytes: usize, stream: Handle| {
        // SAFETY: both ranges lie in live buffers, and freeing one drops the routine. A workspace has the bytes that
        // the same call asked for when it was given none.
        check(&library, unsafe { function(workspace, &raw mut bytes, input, output, count, stream) }).map(|()| bytes)
    };
    let bytes = call(0, 0, stream.raw())?;
    let workspace = stream.alloc(bytes.max(1) as u64)?;
    Ok(Box::new(move |stream| call(workspace.raw(), bytes, stream.raw()).map(drop)))
}

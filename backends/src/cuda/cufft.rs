//! Fourier transforms, through cuFFT.

use std::{ffi::c_int, ptr::null_mut, sync::LazyLock};

use crate::{
    Error, Fft, Result,
    streams::{Address, Memory, Work},
    toolchain::{Handle, Library, LibrarySpec, Statuses, functions},
};

const COMPLEX_TO_COMPLEX: c_int = 0x29;
const FORWARD: c_int = -1;
const ALLOC_FAILED: c_int = 2;
const POINT_BYTES: u64 = 8;

/// CUDA 13 has version 12 of cuFFT, and CUDA 12 has version 11.
const CUFFT: LibrarySpec = LibrarySpec {
    versions: &[12, 11],
    may_need: &["nvJitLink", "nvrtc-builtins", "nvrtc"],
    ..LibrarySpec::cuda("cuFFT", "cufft")
};

const STATUSES: Statuses = Statuses(|status, doing| match status {
    ALLOC_FAILED => Error::Unsupported(format!("cuFFT has too little memory for {doing}")),
    _ => Error::Failed(format!("cuFFT gave error {status} on {doing}")),
});

functions! {
    Cufft;
    cufftCreate(plan: *mut c_int);
    cufftDestroy(plan: c_int);
    cufftSetStream(plan: c_int, stream: Handle);
    cufftMakePlanMany64(
        plan: c_int, rank: c_int, lengths: *mut i64,
        in_shape: *mut i64, in_stride: i64, in_distance: i64,
        out_shape: *mut i64, out_stride: i64, out_distance: i64,
        kind: c_int, batch: i64, work_bytes: *mut usize
    );
    cufftExecC2C(plan: c_int, from: Address, to: Address, direction: c_int);
}

static OPENED: LazyLock<Result<Cufft>> = LazyLock::new(|| Cufft::find_in(&Library::open_with_version(&CUFFT)?));

pub(super) fn prepare(fft: Fft, memory: &Memory) -> Result<Work> {
    let cufft = OPENED.as_ref().map_err(Error::clone)?;
    let bytes = fft.length.saturating_mul(fft.batch).saturating_mul(POINT_BYTES);
    let from = memory.address(fft.from.with_bytes(bytes))?;
    let to = memory.address(fft.to.with_bytes(bytes))?;
    let (length, batch, packed, kind) = (fft.length as i64, fft.batch as i64, null_mut(), COMPLEX_TO_COMPLEX);
    // SAFETY: the one destroys what the other creates. A plan of rank 1 has one length and one work area, which the
    // plan owns, and the backend drops the plan before the stream.
    let plan = unsafe {
        let plan = STATUSES.own("starting", |plan| (cufft.cufftCreate)(plan), cufft.cufftDestroy)?;
        let (make, lengths) = (cufft.cufftMakePlanMany64, &mut [length]);
        STATUSES.ask("planning", |work_bytes| {
            make(plan.raw(), 1, lengths.as_mut_ptr(), packed, 1, length, packed, 1, length, kind, batch, work_bytes)
        })?;
        STATUSES.check((cufft.cufftSetStream)(plan.raw(), memory.stream.raw()), "taking the stream")?;
        plan
    };
    Ok(Box::new(move |_| {
        // SAFETY: both ranges lie in live buffers, and freeing a buffer drops the closure.
        STATUSES.check(unsafe { (cufft.cufftExecC2C)(plan.raw(), from, to, FORWARD) }, "transforming")
    }))
}

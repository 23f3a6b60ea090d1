//! Fourier transforms, through cuFFT.

use std::{ffi::c_int, ptr::null_mut, rc::Rc};

use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::{
    address,
    driver::{Context, Memory},
    libraries::Enqueue,
};
use crate::{
    Error, Fft, Result, Span,
    buffers::Buffers,
    toolchain::{Toolkit, Wanted, functions},
};

const COMPLEX_TO_COMPLEX: c_int = 0x29;
const FORWARD: c_int = -1;
const ALLOC_FAILED: c_int = 2;
const POINT_BYTES: u64 = 8;

/// CUDA 13 has version 12 of it, and CUDA 12 has version 11.
const CUFFT: Wanted = Wanted {
    toolkit: Toolkit::Cuda,
    title: "cuFFT",
    stem: "cufft",
    versions: &[12, 11],
    needs: &[],
    with: &["nvJitLink", "nvrtc-builtins", "nvrtc"],
};

functions! {
    pub(super) Cufft(CUFFT);
    cufftCreate(plan: *mut c_int);
    cufftDestroy(plan: c_int);
    cufftSetStream(plan: c_int, stream: CUstream);
    cufftMakePlanMany64(
        plan: c_int, rank: c_int, lengths: *mut i64,
        in_shape: *mut i64, in_stride: i64, in_distance: i64,
        out_shape: *mut i64, out_stride: i64, out_distance: i64,
        kind: c_int, batch: i64, work_bytes: *mut usize
    );
    cufftExecC2C(plan: c_int, from: CUdeviceptr, to: CUdeviceptr, direction: c_int);
}

fn check(status: c_int, doing: &str) -> Result<()> {
    match status {
        0 => Ok(()),
        ALLOC_FAILED => Err(Error::Unsupported(format!("cuFFT has too little memory for {doing}"))),
        _ => Err(Error::Failed(format!("cuFFT gave error {status} on {doing}"))),
    }
}

/// It owns its tables and its work area.
struct Plan {
    library: Rc<Cufft>,
    handle: c_int,
}

impl Plan {
    /// # Safety
    /// Each address is of live memory that holds all of the plan's points.
    unsafe fn enqueue(&self, from: CUdeviceptr, to: CUdeviceptr) -> Result<()> {
        // SAFETY: the plan is alive, and the caller vouches for the addresses.
        check(unsafe { (self.library.cufftExecC2C)(self.handle, from, to, FORWARD) }, "transforming")
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        // SAFETY: `prepare` created it.
        unsafe { (self.library.cufftDestroy)(self.handle) };
    }
}

impl Cufft {
    pub fn prepare(self: Rc<Self>, fft: Fft, context: &Context, buffers: &Buffers<Memory>) -> Result<Enqueue> {
        let bytes = fft.length.saturating_mul(fft.batch).saturating_mul(POINT_BYTES);
        let (from, to) = (address(buffers, Span { bytes, ..fft.from })?, address(buffers, Span { bytes, ..fft.to })?);
        let (length, batch) = (fft.length as i64, fft.batch as i64);

        let mut handle = 0;
        // SAFETY: it writes one handle.
        check(unsafe { (self.cufftCreate)(&raw mut handle) }, "starting")?;
        let plan = Plan { library: Rc::clone(&self), handle };
        let (mut lengths, mut work_bytes, packed) = ([length], 0, null_mut());
        let (lengths, work_bytes, kind) = (lengths.as_mut_ptr(), &raw mut work_bytes, COMPLEX_TO_COMPLEX);
        // SAFETY: a plan of rank 1 has one length and one work area, and the backend drops it before the stream.
        unsafe {
            let make = self.cufftMakePlanMany64;
            check(make(handle, 1, lengths, packed, 1, length, packed, 1, length, kind, batch, work_bytes), "planning")?;
            check((self.cufftSetStream)(handle, context.stream), "taking the stream")?;
        }
        // SAFETY: both ranges lie in live buffers, and freeing a buffer drops the closure.
        Ok(Box::new(move || unsafe { plan.enqueue(from, to) }))
    }
}

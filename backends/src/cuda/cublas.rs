//! The BLAS routines, through cuBLAS.

use std::ffi::c_int;

use cudarc::cublas::{result, sys};

use super::{
    address,
    driver::{Context, Memory},
};
use crate::{Blas, Error, Float, Result, Span, buffers::Buffers};

fn failed(error: result::CublasError) -> Error {
    Error::Failed(format!("cuBLAS: {:?}", error.0))
}

pub(super) struct Cublas(sys::cublasHandle_t);

/// A routine whose operands have been found in device memory.
pub(super) struct Routine {
    blas: Blas,
    n: c_int,
    operands: [u64; 3],
}

impl Routine {
    pub fn new(blas: Blas, buffers: &Buffers<Memory>) -> Result<Self> {
        let (n, operands) = match blas {
            Blas::Dot { float, n, x, y, sum } => {
                (n, [(x, n), (y, n), (sum, 1)].map(|(span, count)| (span, count.saturating_mul(float.bytes()))))
            }
            Blas::Sgemm { n, a, b, c } => (n, [a, b, c].map(|span| (span, n.saturating_mul(n).saturating_mul(4)))),
        };
        let n = c_int::try_from(n).map_err(|_| Error::Unsupported(format!("cuBLAS takes n up to {}", c_int::MAX)))?;
        let [first, second, third] = operands.map(|(span, bytes)| address(buffers, Span { bytes, ..span }));
        Ok(Self { blas, n, operands: [first?, second?, third?] })
    }
}

impl Cublas {
    pub fn new(context: &Context) -> Result<Self> {
        // SAFETY: loading cuBLAS has no precondition.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::Unsupported("cuBLAS was not found: it comes with the CUDA toolkit".into()));
        }
        let this = Self(result::create_handle().map_err(failed)?);
        // SAFETY: the handle is new, and the backend drops it before the stream.
        unsafe {
            result::set_stream(this.0, context.stream.cast()).map_err(failed)?;
            // `NVIDIA_TF32_OVERRIDE` aside, this mode never lowers the precision.
            sys::cublasSetMathMode(this.0, sys::cublasMath_t::CUBLAS_DEFAULT_MATH).result().map_err(failed)?;
        }
        Ok(this)
    }

    pub fn enqueue(&self, &Routine { blas, n, operands: [first, second, third] }: &Routine) -> Result<()> {
        use sys::cublasPointerMode_t::{CUBLAS_POINTER_MODE_DEVICE, CUBLAS_POINTER_MODE_HOST};
        // A sum that stays on the device makes cuBLAS return without waiting.
        let scalars =
            if matches!(blas, Blas::Dot { .. }) { CUBLAS_POINTER_MODE_DEVICE } else { CUBLAS_POINTER_MODE_HOST };
        let plain = sys::cublasOperation_t::CUBLAS_OP_N;
        // SAFETY: `Routine::new` saw that each operand's extent lies in a live buffer, and freeing
        // a buffer drops the routine.
        let status = unsafe {
            sys::cublasSetPointerMode_v2(self.0, scalars).result().map_err(failed)?;
            match blas {
                Blas::Dot { float: Float::F32, .. } => {
                    sys::cublasSdot_v2(self.0, n, first as _, 1, second as _, 1, third as _)
                }
                Blas::Dot { float: Float::F64, .. } => {
                    sys::cublasDdot_v2(self.0, n, first as _, 1, second as _, 1, third as _)
                }
                // cuBLAS is column-major, so it computes the transpose: Cᵀ = Bᵀ · Aᵀ.
                Blas::Sgemm { .. } => sys::cublasSgemm_v2(
                    self.0,
                    plain,
                    plain,
                    n,
                    n,
                    n,
                    &1.0,
                    second as _,
                    n,
                    first as _,
                    n,
                    &0.0,
                    third as _,
                    n,
                ),
            }
        };
        status.result().map_err(failed)
    }
}

impl Drop for Cublas {
    fn drop(&mut self) {
        // SAFETY: `new` created the handle.
        unsafe { result::destroy_handle(self.0) }.ok();
    }
}

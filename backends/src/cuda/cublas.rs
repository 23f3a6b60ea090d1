//! The BLAS routines, through cuBLAS.

use std::{
    ffi::{c_int, c_void},
    ptr::null_mut,
    rc::Rc,
};

use cudarc::{
    cublas::sys::{
        cublasComputeType_t as Sums, cublasGemmAlgo_t as Algorithm, cublasHandle_t as Handle, cublasMath_t as Math,
        cublasOperation_t as Operation, cublasPointerMode_t as PointerMode, cudaDataType_t as Type,
    },
    driver::sys::{CUdeviceptr as At, CUstream},
};

use super::{
    driver::{Context, Memory},
    libraries::{Enqueue, identify},
};
use crate::{
    Blas, Element, Error, Result,
    buffers::Buffers,
    streams::blas,
    toolchain::{Toolkit, Wanted, functions},
};

const NOT_SUPPORTED: c_int = 15;

const CUBLAS: Wanted = Wanted {
    toolkit: Toolkit::Cuda,
    title: "cuBLAS",
    stem: "cublas",
    versions: &[13, 12],
    needs: &["cublasLt"],
    with: &[],
};

functions! {
    Functions(CUBLAS);
    cublasCreate_v2(handle: *mut Handle);
    cublasDestroy_v2(handle: Handle);
    cublasSetStream_v2(handle: Handle, stream: CUstream);
    cublasSetMathMode(handle: Handle, mode: Math);
    cublasSetPointerMode_v2(handle: Handle, mode: PointerMode);
    cublasSdot_v2(handle: Handle, n: c_int, x: At, x_step: c_int, y: At, y_step: c_int, sum: At);
    cublasDdot_v2(handle: Handle, n: c_int, x: At, x_step: c_int, y: At, y_step: c_int, sum: At);
    cublasSgemv_v2(
        handle: Handle, on_a: Operation, m: c_int, n: c_int, alpha: *const f32, a: At, a_step: c_int,
        x: At, x_step: c_int, beta: *const f32, y: At, y_step: c_int
    );
    cublasSgemm_v2(
        handle: Handle, on_a: Operation, on_b: Operation, m: c_int, n: c_int, k: c_int, alpha: *const f32,
        a: At, a_step: c_int, b: At, b_step: c_int, beta: *const f32, c: At, c_step: c_int
    );
    cublasGemmEx(
        handle: Handle, on_a: Operation, on_b: Operation, m: c_int, n: c_int, k: c_int, alpha: *const c_void,
        a: At, a_type: Type, a_step: c_int, b: At, b_type: Type, b_step: c_int, beta: *const c_void,
        c: At, c_type: Type, c_step: c_int, sums: Sums, algorithm: Algorithm
    );
    cublasSgeam(
        handle: Handle, on_a: Operation, on_b: Operation, m: c_int, n: c_int, alpha: *const f32, a: At, a_step: c_int,
        beta: *const f32, b: At, b_step: c_int, c: At, c_step: c_int
    );
}

fn check(status: c_int, doing: &str) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(Error::Failed(format!("cuBLAS gave error {status} on {doing}"))) }
}

pub(super) struct Cublas(Handle, Functions);

impl Cublas {
    pub fn new(context: &Context) -> Result<Self> {
        let (functions, mut handle) = (Functions::open()?, null_mut());
        identify(&functions.library, "cublasGetProperty");
        // SAFETY: it writes one handle.
        check(unsafe { (functions.cublasCreate_v2)(&raw mut handle) }, "starting")?;
        let this = Self(handle, functions);
        // SAFETY: the handle is new, and the backend drops it before the stream.
        unsafe {
            check((this.1.cublasSetStream_v2)(handle, context.stream), "taking the stream")?;
            // `NVIDIA_TF32_OVERRIDE` aside, this mode never lowers the precision.
            check((this.1.cublasSetMathMode)(handle, Math::CUBLAS_DEFAULT_MATH), "starting")?;
        }
        Ok(this)
    }

    pub fn prepare(self: Rc<Self>, blas: Blas, buffers: &Buffers<Memory>) -> Result<Enqueue> {
        let (n, operands) = blas::operands("cuBLAS", blas, buffers)?;
        // SAFETY: each operand's extent lies in a live buffer, and freeing a buffer drops the closure.
        Ok(Box::new(move || unsafe { self.enqueue(blas, n, operands) }))
    }

    /// cuBLAS is column-major, so it sees each matrix transposed: Cᵀ = Bᵀ · Aᵀ.
    ///
    /// # Safety
    /// The addresses are of live memory, of the sizes that [`blas::operands`] has checked.
    unsafe fn enqueue(&self, blas: Blas, n: c_int, [a, b, out]: [u64; 3]) -> Result<()> {
        use self::{
            Operation::{CUBLAS_OP_N as N, CUBLAS_OP_T as T},
            PointerMode::{CUBLAS_POINTER_MODE_DEVICE, CUBLAS_POINTER_MODE_HOST},
            Type::{CUDA_R_16F as F16, CUDA_R_32F as F32},
        };
        // A sum that stays on the device makes cuBLAS return without waiting.
        let scalars =
            if matches!(blas, Blas::Dot { .. }) { CUBLAS_POINTER_MODE_DEVICE } else { CUBLAS_POINTER_MODE_HOST };
        let (it, one, zero): (_, *const f32, *const f32) = (self.0, &1.0, &0.0);
        // SAFETY: the caller vouches for the addresses, and the scalars are constants.
        let status = unsafe {
            check((self.1.cublasSetPointerMode_v2)(it, scalars), "computing")?;
            match blas {
                Blas::Dot { element: Element::F32, .. } => (self.1.cublasSdot_v2)(it, n, a, 1, b, 1, out),
                Blas::Dot { element: Element::F64, .. } => (self.1.cublasDdot_v2)(it, n, a, 1, b, 1, out),
                Blas::Gemm { inputs: Element::F32, .. } => {
                    (self.1.cublasSgemm_v2)(it, N, N, n, n, n, one, b, n, a, n, zero, out, n)
                }
                Blas::Gemm { inputs: Element::F16, .. } => {
                    let (sums, any) = (Sums::CUBLAS_COMPUTE_32F, Algorithm::CUBLAS_GEMM_DFALT);
                    let (one, zero) = (one.cast(), zero.cast());
                    (self.1.cublasGemmEx)(it, N, N, n, n, n, one, b, F16, n, a, F16, n, zero, out, F32, n, sums, any)
                }
                Blas::Gemv { .. } => (self.1.cublasSgemv_v2)(it, T, n, n, one, a, n, b, 1, zero, out, 1),
                // With a factor of 0, the second matrix is not read.
                Blas::Transpose { .. } => (self.1.cublasSgeam)(it, T, N, n, n, one, a, n, zero, out, n, out, n),
                Blas::Dot { .. } | Blas::Gemm { .. } => NOT_SUPPORTED,
            }
        };
        check(status, "computing")
    }
}

impl Drop for Cublas {
    fn drop(&mut self) {
        // SAFETY: `new` created the handle.
        unsafe { (self.1.cublasDestroy_v2)(self.0) };
    }
}

//! cuBLAS: how it is opened, and its matrix product. The other routines are in [`crate::streams`].

use std::ffi::c_int;

use cudarc::cublas::sys::{
    cublasComputeType_t as Sums, cublasGemmAlgo_t as Algorithm, cublasMath_t as Math, cublasOperation_t as Operation,
    cudaDataType_t as Type,
};

use crate::{
    Element, Error, Result,
    streams::{Address, BlasHandle, Gemm, Stream},
    toolchain::{Handle, Library, LibrarySpec, Statuses, functions},
};

const CUBLAS: LibrarySpec = LibrarySpec { needs: &["cublasLt"], ..LibrarySpec::cuda("cuBLAS", "cublas") };
const STATUSES: Statuses = Statuses(|status, doing| Error::Failed(format!("cuBLAS gave error {status} on {doing}")));

functions! {
    Cublas;
    cublasSetMathMode(handle: Handle, mode: Math);
    cublasSgemm_v2(
        handle: Handle, on_a: Operation, on_b: Operation, m: c_int, n: c_int, k: c_int, alpha: *const f32,
        a: Address, lda: c_int, b: Address, ldb: c_int, beta: *const f32, c: Address, ldc: c_int
    );
    cublasDgemm_v2(
        handle: Handle, on_a: Operation, on_b: Operation, m: c_int, n: c_int, k: c_int, alpha: *const f64,
        a: Address, lda: c_int, b: Address, ldb: c_int, beta: *const f64, c: Address, ldc: c_int
    );
    cublasGemmEx(
        handle: Handle, on_a: Operation, on_b: Operation, m: c_int, n: c_int, k: c_int, alpha: *const f32,
        a: Address, a_type: Type, lda: c_int, b: Address, b_type: Type, ldb: c_int, beta: *const f32,
        c: Address, c_type: Type, ldc: c_int, sums: Sums, algorithm: Algorithm
    );
}

pub(super) fn open(stream: &Stream) -> Result<BlasHandle> {
    let library = Library::open_with_version(&CUBLAS)?;
    let cublas = Cublas::find_in(&library)?;
    let set_math_mode = cublas.cublasSetMathMode;
    let blas = BlasHandle::new(&library, STATUSES, Box::new(cublas), stream)?;
    // SAFETY: the handle is alive.
    // `NVIDIA_TF32_OVERRIDE` aside, this mode never lowers the precision.
    STATUSES.check(unsafe { set_math_mode(blas.handle.raw(), Math::CUBLAS_DEFAULT_MATH) }, "starting").map(|()| blas)
}

impl Gemm for Cublas {
    fn operations(&self) -> [c_int; 2] {
        [Operation::CUBLAS_OP_N as c_int, Operation::CUBLAS_OP_T as c_int]
    }

    unsafe fn gemm(&self, handle: Handle, inputs: Element, n: c_int, [a, b, c]: [Address; 3]) -> c_int {
        use self::{
            Operation::CUBLAS_OP_N as N,
            Type::{CUDA_R_16F as F16, CUDA_R_32F as F32},
        };
        let (sums, any) = (Sums::CUBLAS_COMPUTE_32F, Algorithm::CUBLAS_GEMM_DFALT);
        // SAFETY: the caller vouches for the handle and the addresses, and the scalars are constants.
        unsafe {
            match inputs {
                Element::F16 => {
                    (self.cublasGemmEx)(handle, N, N, n, n, n, &1.0, a, F16, n, b, F16, n, &0.0, c, F32, n, sums, any)
                }
                Element::F64 => (self.cublasDgemm_v2)(handle, N, N, n, n, n, &1.0, a, n, b, n, &0.0, c, n),
                _ => (self.cublasSgemm_v2)(handle, N, N, n, n, n, &1.0, a, n, b, n, &0.0, c, n),
            }
        }
    }
}

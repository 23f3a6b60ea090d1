//! The BLAS routines, through cuBLAS or rocBLAS.

use std::{ffi::c_int, rc::Rc};

use super::{
    driver::Address,
    stream::{Memory, Stream, Work},
};
use crate::{
    Blas, Element, Error, Result, Span,
    toolchain::{Handle, Library, Owned, Statuses, functions},
};

/// The pointer modes, which say where a routine's scalars lie. Both libraries number them so.
const ON_THE_HOST: c_int = 0;
const ON_THE_DEVICE: c_int = 1;

functions! {
    Calls;
    cublasCreate_v2 | rocblas_create_handle(handle: *mut Handle);
    cublasDestroy_v2 | rocblas_destroy_handle(handle: Handle);
    cublasSetStream_v2 | rocblas_set_stream(handle: Handle, stream: Handle);
    cublasSetPointerMode_v2 | rocblas_set_pointer_mode(handle: Handle, mode: c_int);
    cublasSdot_v2 | rocblas_sdot(handle: Handle, n: c_int, x: Address, incx: c_int, y: Address, incy: c_int, sum: Address);
    cublasDdot_v2 | rocblas_ddot(handle: Handle, n: c_int, x: Address, incx: c_int, y: Address, incy: c_int, sum: Address);
    cublasSgemv_v2 | rocblas_sgemv(
        handle: Handle, on_a: c_int, m: c_int, n: c_int, alpha: *const f32, a: Address, lda: c_int,
        x: Address, incx: c_int, beta: *const f32, y: Address, incy: c_int
    );
    cublasSgeam | rocblas_sgeam(
        handle: Handle, on_a: c_int, on_b: c_int, m: c_int, n: c_int, alpha: *const f32, a: Address, lda: c_int,
        beta: *const f32, b: Address, ldb: c_int, c: Address, ldc: c_int
    );
}

/// The part in which the two libraries differ.
pub(crate) trait Gemm {
    /// The library's numbers for taking a matrix as it is, and transposed.
    fn operations(&self) -> [c_int; 2];

    /// Enqueues C = A · B on column-major matrices of side n, with the types of [`Blas::Gemm`].
    ///
    /// # Safety
    /// The handle is alive, and each address is of a live matrix of that size.
    unsafe fn gemm(&self, handle: Handle, inputs: Element, n: c_int, matrices: [Address; 3]) -> c_int;
}

/// A library's handle, bound to a stream. The backend drops it before the stream.
pub(crate) struct BlasHandle {
    pub handle: Owned,
    calls: Calls,
    statuses: Statuses,
    vendor: Box<dyn Gemm>,
}

type Open = fn(&Stream) -> Result<BlasHandle>;

/// A routine's n, and its two inputs and its output, each with the bytes that the routine reaches.
fn operands(blas: Blas) -> Result<(u64, [Span; 3])> {
    use Element::{F16, F32, F64};
    let vector = |span: Span, element: Element, n| span.with_bytes(element.bytes_for(n));
    let matrix = |span, element, n: u64| vector(span, element, n.saturating_mul(n));
    Ok(match blas {
        Blas::Dot { element: element @ (F32 | F64), n, x, y, sum } => {
            (n, [vector(x, element, n), vector(y, element, n), vector(sum, element, 1)])
        }
        Blas::Gemm { inputs: inputs @ (F16 | F32 | F64), n, a, b, c } => {
            let sums = if inputs == F64 { F64 } else { F32 };
            (n, [matrix(a, inputs, n), matrix(b, inputs, n), matrix(c, sums, n)])
        }
        Blas::Gemv { n, a, x, y } => (n, [matrix(a, F32, n), vector(x, F32, n), vector(y, F32, n)]),
        Blas::Transpose { n, from, to } => (n, [from, from, to].map(|span| matrix(span, F32, n))),
        Blas::Dot { element, .. } | Blas::Gemm { inputs: element, .. } => {
            return Err(Error::Unsupported(format!("the library has no {element}")));
        }
    })
}

impl BlasHandle {
    pub fn new(library: &Library, statuses: Statuses, vendor: Box<dyn Gemm>, stream: &Stream) -> Result<Self> {
        let calls = Calls::find_in(library)?;
        // SAFETY: the one destroys what the other creates, and the stream is alive.
        unsafe {
            let handle = statuses.own("starting", |handle| (calls.cublasCreate_v2)(handle), calls.cublasDestroy_v2)?;
            statuses.check((calls.cublasSetStream_v2)(handle.raw(), stream.raw()), "taking the stream")?;
            Ok(Self { handle, calls, statuses, vendor })
        }
    }

    /// Prepares a routine on the handle in `kept`, which `open` makes if there is none.
    pub fn prepare(kept: &mut Option<Rc<Self>>, open: Open, blas: Blas, memory: &Memory) -> Result<Work> {
        let this = kept.take().map_or_else(|| open(&memory.stream).map(Rc::new), Ok)?;
        let this = Rc::clone(kept.insert(this));
        let (n, spans) = operands(blas)?;
        let n = c_int::try_from(n).map_err(|_| Error::Unsupported(format!("BLAS takes n up to {}", c_int::MAX)))?;
        let [first, second, output] = spans.map(|span| memory.address(span));
        let addresses = [first?, second?, output?];
        // SAFETY: each operand lies in a live buffer, and freeing a buffer drops the closure.
        Ok(Box::new(move |_| unsafe { this.enqueue(blas, n, addresses) }))
    }

    /// BLAS is column-major, so it sees each matrix transposed: Cᵀ = Bᵀ · Aᵀ.
    ///
    /// # Safety
    /// The addresses are of live memory, of the sizes that [`operands`] gives.
    unsafe fn enqueue(&self, blas: Blas, n: c_int, [a, b, out]: [Address; 3]) -> Result<()> {
        let handle = self.handle.raw();
        let calls = &self.calls;
        let [plain, transposed] = self.vendor.operations();
        // A sum that stays on the device lets the library return without waiting.
        let scalars = if matches!(blas, Blas::Dot { .. }) { ON_THE_DEVICE } else { ON_THE_HOST };
        // SAFETY: the caller vouches for the addresses, and the scalars are constants.
        let status = unsafe {
            self.statuses.check((calls.cublasSetPointerMode_v2)(handle, scalars), "computing")?;
            match blas {
                Blas::Dot { element: Element::F64, .. } => (calls.cublasDdot_v2)(handle, n, a, 1, b, 1, out),
                Blas::Dot { .. } => (calls.cublasSdot_v2)(handle, n, a, 1, b, 1, out),
                Blas::Gemm { inputs, .. } => self.vendor.gemm(handle, inputs, n, [b, a, out]),
                Blas::Gemv { .. } => (calls.cublasSgemv_v2)(handle, transposed, n, n, &1.0, a, n, b, 1, &0.0, out, 1),
                // With a factor of 0, the second matrix is not read.
                Blas::Transpose { .. } => {
                    (calls.cublasSgeam)(handle, transposed, plain, n, n, &1.0, a, n, &0.0, out, n, out, n)
                }
            }
        };
        self.statuses.check(status, "computing")
    }
}

//! The BLAS routines, through rocBLAS.

use std::{
    ffi::{c_char, c_int, c_void},
    ptr,
    rc::Rc,
};

use super::{
    bindings::{Handle, Runtime},
    runtime::{name_of, text},
    stream::{Queue, pointer},
};
use crate::{
    Blas, Element, Error, Result,
    streams::{Site, Work, blas},
    toolchain::{Toolkit, Wanted, functions},
};

/// `rocblas_operation`.
const AS_IT_IS: c_int = 111;
const TRANSPOSED: c_int = 112;
/// `rocblas_datatype`.
const F16: c_int = 150;
const F32: c_int = 151;
/// `rocblas_pointer_mode`.
const ON_THE_HOST: c_int = 0;
const ON_THE_DEVICE: c_int = 1;
/// `rocblas_status`.
const NOT_IMPLEMENTED: c_int = 2;
const OUT_OF_MEMORY: c_int = 5;

/// Only the one of the runtime's own release will do: another would bring a second runtime, which knows none of our memory.
fn wanted() -> Result<Wanted> {
    let versions: &[_] = match Runtime::get()?.version()?.major() {
        ..=5 => &[3],
        6 => &[4],
        _ => &[5],
    };
    Ok(Wanted { toolkit: Toolkit::Rocm, title: "rocBLAS", stem: "rocblas", versions, needs: &[], with: &["hipblaslt"] })
}

functions! {
    Functions(wanted()?);
    rocblas_get_version_string(text: *mut c_char, room: usize);
    rocblas_create_handle(handle: *mut Handle);
    rocblas_destroy_handle(handle: Handle);
    rocblas_set_stream(handle: Handle, stream: Handle);
    rocblas_set_pointer_mode(handle: Handle, mode: c_int);
    rocblas_sdot(handle: Handle, n: c_int, x: *const f32, incx: c_int, y: *const f32, incy: c_int, sum: *mut f32);
    rocblas_ddot(handle: Handle, n: c_int, x: *const f64, incx: c_int, y: *const f64, incy: c_int, sum: *mut f64);
    rocblas_sgemv(
        handle: Handle, trans: c_int, m: c_int, n: c_int, alpha: *const f32, a: *const f32, lda: c_int,
        x: *const f32, incx: c_int, beta: *const f32, y: *mut f32, incy: c_int
    );
    rocblas_sgeam(
        handle: Handle, trans_a: c_int, trans_b: c_int, m: c_int, n: c_int, alpha: *const f32, a: *const f32,
        lda: c_int, beta: *const f32, b: *const f32, ldb: c_int, c: *mut f32, ldc: c_int
    );
    rocblas_gemm_ex(
        handle: Handle, trans_a: c_int, trans_b: c_int, m: c_int, n: c_int, k: c_int, alpha: *const c_void,
        a: *const c_void, a_type: c_int, lda: c_int, b: *const c_void, b_type: c_int, ldb: c_int,
        beta: *const c_void, c: *const c_void, c_type: c_int, ldc: c_int, d: *mut c_void, d_type: c_int, ldd: c_int,
        compute_type: c_int, algorithm: c_int, solution: i32, flags: u32
    );
}

impl Functions {
    fn check(&self, status: c_int) -> Result<()> {
        let message = || format!("rocBLAS: {}", name_of(status, &self.library, "rocblas_status_to_string"));
        match status {
            0 => Ok(()),
            NOT_IMPLEMENTED | OUT_OF_MEMORY => Err(Error::Unsupported(message())),
            _ => Err(Error::Failed(message())),
        }
    }
}

pub(super) struct Rocblas(Functions, Handle);

impl Rocblas {
    /// A new handle's arithmetic is full f32, and never XF32.
    pub fn new(queue: &Queue) -> Result<Self> {
        let (it, mut handle, mut version) = (Functions::open()?, ptr::null_mut(), [0; 128]);
        // SAFETY: the text has that much room, and the backend drops the handle before the stream.
        unsafe {
            if (it.rocblas_get_version_string)(version.as_mut_ptr(), version.len()) == 0 {
                it.library.identify(text(&version));
            }
            it.check((it.rocblas_create_handle)(&raw mut handle))?;
            let this = Self(it, handle);
            this.0.check((this.0.rocblas_set_stream)(handle, queue.stream.raw)).map(|()| this)
        }
    }

    pub fn prepare(self: Rc<Self>, blas: Blas, at: Site<Queue>) -> Result<Work<Queue>> {
        let (n, operands) = blas::operands("rocBLAS", blas, at.buffers)?;
        // SAFETY: each operand's extent lies in a live buffer, and freeing a buffer drops the closure.
        Ok(Box::new(move |_| unsafe { self.enqueue(blas, n, operands.map(pointer)) }))
    }

    /// rocBLAS is column-major, so it sees each matrix transposed: Cᵀ = Bᵀ · Aᵀ.
    ///
    /// # Safety
    /// The pointers are to live memory, of the sizes that [`blas::operands`] has checked.
    unsafe fn enqueue(&self, blas: Blas, n: c_int, [a, b, out]: [*mut f32; 3]) -> Result<()> {
        const N: c_int = AS_IT_IS;
        let (&Self(ref it, on), [one, zero]) = (self, [&1.0_f32, &0.0].map(ptr::from_ref));
        // A sum that stays on the device makes rocBLAS return without waiting.
        let scalars = if matches!(blas, Blas::Dot { .. }) { ON_THE_DEVICE } else { ON_THE_HOST };
        // SAFETY: the caller vouches for the pointers, and the scalars are constants.
        it.check(unsafe {
            it.check((it.rocblas_set_pointer_mode)(on, scalars))?;
            match blas {
                Blas::Dot { element: Element::F32, .. } => (it.rocblas_sdot)(on, n, a, 1, b, 1, out),
                Blas::Dot { element: Element::F64, .. } => {
                    (it.rocblas_ddot)(on, n, a.cast(), 1, b.cast(), 1, out.cast())
                }
                Blas::Gemm { inputs: inputs @ (Element::F32 | Element::F16), .. } => {
                    let ty = if inputs == Element::F16 { F16 } else { F32 };
                    let (one, zero, a, b, c) = (one.cast(), zero.cast(), a.cast(), b.cast(), out.cast());
                    (it.rocblas_gemm_ex)(
                        on, N, N, n, n, n, one, b, ty, n, a, ty, n, zero, c, F32, n, c, F32, n, F32, 0, 0, 0,
                    )
                }
                Blas::Gemv { .. } => (it.rocblas_sgemv)(on, TRANSPOSED, n, n, one, a, n, b, 1, zero, out, 1),
                // With a factor of 0, the second matrix is not read.
                Blas::Transpose { .. } => (it.rocblas_sgeam)(on, TRANSPOSED, N, n, n, one, a, n, zero, out, n, out, n),
                Blas::Dot { .. } | Blas::Gemm { .. } => NOT_IMPLEMENTED,
            }
        })
    }
}

impl Drop for Rocblas {
    fn drop(&mut self) {
        // SAFETY: `new` created the handle.
        unsafe { (self.0.rocblas_destroy_handle)(self.1) };
    }
}

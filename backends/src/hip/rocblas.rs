//! rocBLAS, the one library of AMD's that is used: how it is opened, and its matrix product. Its other routines are in
//! [`crate::streams`].

use std::{
    ffi::{c_char, c_int},
    rc::Rc,
    sync::LazyLock,
};

use super::driver::Runtime;
use crate::{
    Element, Error, Result, Routine, Step,
    streams::{Address, BlasHandle, Gemm, Memory, Stream, Work},
    toolchain::{Handle, Library, LibrarySpec, Statuses, functions, text},
};

// These are values of `rocblas_operation`, `rocblas_datatype` and `rocblas_status`.
const AS_IT_IS: c_int = 111;
const TRANSPOSED: c_int = 112;
const F16: c_int = 150;
const F32: c_int = 151;
const NOT_IMPLEMENTED: c_int = 2;
const OUT_OF_MEMORY: c_int = 5;

/// Only the runtime's own release will do. Another would bring a second runtime, which knows none of the buffers.
static ROCBLAS: LazyLock<Result<Library>> = LazyLock::new(|| {
    let versions: &[_] = match Runtime::get()?.version()?.major() {
        ..=5 => &[3],
        6 => &[4],
        _ => &[5],
    };
    Library::open(&LibrarySpec { versions, may_need: &["hipblaslt"], ..LibrarySpec::rocm("rocBLAS", "rocblas") })
});

const STATUSES: Statuses = Statuses(|status, _| {
    let name = ROCBLAS.as_ref().map(|library| library.status_name("rocblas_status_to_string", status));
    let message = format!("rocBLAS: {}", name.unwrap_or_default());
    if matches!(status, NOT_IMPLEMENTED | OUT_OF_MEMORY) { Error::Unsupported(message) } else { Error::Failed(message) }
});

functions! {
    Rocblas;
    rocblas_get_version_string(text: *mut c_char, room: usize);
    rocblas_dgemm(
        handle: Handle, on_a: c_int, on_b: c_int, m: c_int, n: c_int, k: c_int, alpha: *const f64,
        a: Address, lda: c_int, b: Address, ldb: c_int, beta: *const f64, c: Address, ldc: c_int
    );
    rocblas_gemm_ex(
        handle: Handle, on_a: c_int, on_b: c_int, m: c_int, n: c_int, k: c_int, alpha: *const f32,
        a: Address, a_type: c_int, lda: c_int, b: Address, b_type: c_int, ldb: c_int,
        beta: *const f32, c: Address, c_type: c_int, ldc: c_int, d: Address, d_type: c_int, ldd: c_int,
        compute_type: c_int, algorithm: c_int, solution: i32, flags: u32
    );
}

impl Gemm for Rocblas {
    fn operations(&self) -> [c_int; 2] {
        [AS_IT_IS, TRANSPOSED]
    }

    unsafe fn gemm(&self, handle: Handle, inputs: Element, n: c_int, [a, b, c]: [Address; 3]) -> c_int {
        let (gemm, op, ty) = (self.rocblas_gemm_ex, AS_IT_IS, if inputs == Element::F16 { F16 } else { F32 });
        // SAFETY: the caller vouches for the handle and the addresses, and the scalars are constants.
        unsafe {
            if inputs == Element::F64 {
                (self.rocblas_dgemm)(handle, op, op, n, n, n, &1.0, a, n, b, n, &0.0, c, n)
            } else {
                gemm(handle, op, op, n, n, n, &1.0, a, ty, n, b, ty, n, &0.0, c, F32, n, c, F32, n, F32, 0, 0, 0)
            }
        }
    }
}

/// A new handle's arithmetic is full f32, and never XF32.
fn open(stream: &Stream) -> Result<BlasHandle> {
    let library = ROCBLAS.as_ref().map_err(Error::clone)?;
    let (rocblas, mut version) = (Rocblas::find_in(library)?, [0_u8; 128]);
    // SAFETY: the text has that much room.
    if unsafe { (rocblas.rocblas_get_version_string)(version.as_mut_ptr().cast(), version.len()) } == 0 {
        library.identify(text(&version));
    }
    BlasHandle::new(library, STATUSES, Box::new(rocblas), stream)
}

pub(super) fn prepare(routine: &Routine, handle: &mut Option<Rc<BlasHandle>>, memory: &Memory) -> Result<Vec<Work>> {
    let Routine::Blas(blas) = *routine else { return Err(Step::Library(routine.clone()).unsupported()) };
    BlasHandle::prepare(handle, open, blas, memory).map(|kernel| vec![kernel])
}

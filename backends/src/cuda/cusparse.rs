//! A sparse matrix times a vector, through cuSPARSE.

use std::{
    cell::Cell,
    ffi::{c_int, c_void},
    ptr::null_mut,
};

use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::{
    address,
    driver::{Context, Memory},
    libraries::Enqueue,
};
use crate::{
    Error, Result, Span, Spmv,
    buffers::Buffers,
    toolchain::{Toolkit, Wanted, functions},
};

const INDEX_32I: c_int = 2;
const BASE_ZERO: c_int = 0;
const R_32F: c_int = 0;
const NON_TRANSPOSE: c_int = 0;
/// The faster of the two for this format. Its sums may go in any order.
const CSR_ALG1: c_int = 2;
const ALLOC_FAILED: c_int = 2;

/// A handle or a descriptor.
type Object = *mut c_void;

/// CUDA 12 and 13 both have version 12 of it.
const CUSPARSE: Wanted = Wanted {
    toolkit: Toolkit::Cuda,
    title: "cuSPARSE",
    stem: "cusparse",
    versions: &[12],
    needs: &["nvJitLink"],
    with: &[],
};

functions! {
    pub(super) Cusparse(CUSPARSE);
    cusparseCreate(handle: *mut Object);
    cusparseDestroy(handle: Object);
    cusparseSetStream(handle: Object, stream: CUstream);
    cusparseCreateCsr(
        matrix: *mut Object, rows: i64, columns: i64, entries: i64,
        offsets: CUdeviceptr, indices: CUdeviceptr, values: CUdeviceptr,
        offset_type: c_int, index_type: c_int, base: c_int, value_type: c_int
    );
    cusparseDestroySpMat(matrix: Object);
    cusparseCreateDnVec(vector: *mut Object, len: i64, values: CUdeviceptr, value_type: c_int);
    cusparseDestroyDnVec(vector: Object);
    cusparseSpMV_bufferSize(
        handle: Object, operation: c_int, alpha: *const f32, matrix: Object, x: Object, beta: *const f32, y: Object,
        sum_type: c_int, algorithm: c_int, bytes: *mut usize
    );
    cusparseSpMV(
        handle: Object, operation: c_int, alpha: *const f32, matrix: Object, x: Object, beta: *const f32, y: Object,
        sum_type: c_int, algorithm: c_int, work: CUdeviceptr
    );
}

/// The type of `cusparseSpMV`, and of the functions that prepare for it.
type Product<Last> =
    unsafe extern "C" fn(Object, c_int, *const f32, Object, Object, *const f32, Object, c_int, c_int, Last) -> c_int;

fn check(status: c_int, doing: &str) -> Result<()> {
    match status {
        0 => Ok(()),
        ALLOC_FAILED => Err(Error::Unsupported(format!("cuSPARSE has too little memory for {doing}"))),
        _ => Err(Error::Failed(format!("cuSPARSE gave error {status} on {doing}"))),
    }
}

struct Owned {
    object: Object,
    destroy: unsafe extern "C" fn(Object) -> c_int,
}

impl Owned {
    /// # Safety
    /// `destroy` is for what `create` makes.
    unsafe fn new(
        create: impl FnOnce(*mut Object) -> c_int,
        destroy: unsafe extern "C" fn(Object) -> c_int,
    ) -> Result<Self> {
        let mut object = null_mut();
        check(create(&raw mut object), "starting").map(|()| Self { object, destroy })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: `new`'s caller matched the function to the object, and the library is never unloaded.
        unsafe { (self.destroy)(self.object) };
    }
}

struct Operands {
    matrix: Owned,
    x: Owned,
    y: Owned,
    handle: Owned,
}

impl Operands {
    /// Of y = 1 · A · x + 0 · y.
    ///
    /// # Safety
    /// The operands' memory is alive, and `last` is what the function wants.
    unsafe fn call<Last>(&self, function: Product<Last>, last: Last, doing: &str) -> Result<()> {
        let [handle, matrix, x, y] = [&self.handle, &self.matrix, &self.x, &self.y].map(|owned| owned.object);
        // SAFETY: the objects are alive, the scalars are constants, and the caller vouches for the rest.
        check(unsafe { function(handle, NON_TRANSPOSE, &1.0, matrix, x, &0.0, y, R_32F, CSR_ALG1, last) }, doing)
    }
}

impl Cusparse {
    pub fn prepare(&self, spmv: Spmv, context: &Context, buffers: &Buffers<Memory>) -> Result<Enqueue> {
        let count = |count| {
            let past = |_| Error::Unsupported(format!("cuSPARSE takes up to {} rows and entries", i32::MAX));
            i32::try_from(count).map(i64::from).map_err(past)
        };
        let (n, entries) = (count(spmv.n)?, count(spmv.entries)?);
        let at = |span, len: i64| address(buffers, Span { bytes: 4 * len as u64, ..span });
        let (offsets, columns, values) =
            (at(spmv.offsets, n + 1)?, at(spmv.columns, entries)?, at(spmv.values, entries)?);
        let (x, y) = (at(spmv.x, n)?, at(spmv.y, n)?);

        let (index, mut bytes) = (INDEX_32I, 0);
        // SAFETY: each object goes with its own destructor, each address is of as many elements as are
        // stated, and the backend drops the handle before the stream.
        let operands = unsafe {
            let csr = self.cusparseCreateCsr;
            let matrix = |it| csr(it, n, n, entries, offsets, columns, values, index, index, BASE_ZERO, R_32F);
            let vector = |at| Owned::new(|it| (self.cusparseCreateDnVec)(it, n, at, R_32F), self.cusparseDestroyDnVec);
            let operands = Operands {
                handle: Owned::new(|it| (self.cusparseCreate)(it), self.cusparseDestroy)?,
                matrix: Owned::new(matrix, self.cusparseDestroySpMat)?,
                x: vector(x)?,
                y: vector(y)?,
            };
            check((self.cusparseSetStream)(operands.handle.object, context.stream), "taking the stream")?;
            operands.call(self.cusparseSpMV_bufferSize, &raw mut bytes, "sizing its work area")?;
            operands
        };
        let (work, multiply) = (Memory::new(bytes.max(1) as u64)?, self.cusparseSpMV);

        // The analysis reads the matrix, which may be written after a plan is loaded. So it is left to the
        // first execution, which is never a sample. Before CUDA 12.4 there is none.
        // SAFETY: that is the symbol's signature.
        let analysis = Cell::new(unsafe { self.library.find::<Product<CUdeviceptr>>("cusparseSpMV_preprocess") }.ok());
        Ok(Box::new(move || {
            let work = &work;
            // SAFETY: the work area has the size that was asked for, and freeing a buffer drops the closure.
            unsafe {
                analysis.take().map_or(Ok(()), |analyse| operands.call(analyse, work.0, "analysing the matrix"))?;
                operands.call(multiply, work.0, "multiplying")
            }
        }))
    }
}

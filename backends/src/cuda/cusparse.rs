//! A sparse matrix times a vector, through cuSPARSE.

use std::{cell::Cell, ffi::c_int, sync::LazyLock};

use crate::{
    Error, Result, Span, Spmv,
    streams::{Address, Memory, Work},
    toolchain::{Handle, Library, LibrarySpec, Owned, Statuses, functions},
};

const INDEX_32I: c_int = 2;
const BASE_ZERO: c_int = 0;
const R_32F: c_int = 0;
const NON_TRANSPOSE: c_int = 0;
/// The faster of the two algorithms for this format. Its sums may go in any order.
const CSR_ALG1: c_int = 2;
const ALLOC_FAILED: c_int = 2;

/// CUDA 12 and 13 both have version 12 of cuSPARSE.
const CUSPARSE: LibrarySpec =
    LibrarySpec { versions: &[12], needs: &["nvJitLink"], ..LibrarySpec::cuda("cuSPARSE", "cusparse") };

const STATUSES: Statuses = Statuses(|status, doing| match status {
    ALLOC_FAILED => Error::Unsupported(format!("cuSPARSE has too little memory for {doing}")),
    _ => Error::Failed(format!("cuSPARSE gave error {status} on {doing}")),
});

functions! {
    Cusparse;
    cusparseCreate(handle: *mut Handle);
    cusparseDestroy(handle: Handle);
    cusparseSetStream(handle: Handle, stream: Handle);
    cusparseCreateCsr(
        matrix: *mut Handle, rows: i64, columns: i64, entries: i64, offsets: Address, indices: Address, values: Address,
        offset_type: c_int, index_type: c_int, base: c_int, value_type: c_int
    );
    cusparseDestroySpMat(matrix: Handle);
    cusparseCreateDnVec(vector: *mut Handle, len: i64, values: Address, value_type: c_int);
    cusparseDestroyDnVec(vector: Handle);
    cusparseSpMV_bufferSize(
        handle: Handle, operation: c_int, alpha: *const f32, matrix: Handle, x: Handle, beta: *const f32, y: Handle,
        sum_type: c_int, algorithm: c_int, bytes: *mut usize
    );
    cusparseSpMV(
        handle: Handle, operation: c_int, alpha: *const f32, matrix: Handle, x: Handle, beta: *const f32, y: Handle,
        sum_type: c_int, algorithm: c_int, work: Address
    );
}

/// The type of `cusparseSpMV`, and of the functions that prepare for it.
type Product<Last> =
    unsafe extern "C" fn(Handle, c_int, *const f32, Handle, Handle, *const f32, Handle, c_int, c_int, Last) -> c_int;

/// The functions, and the one that analyses a matrix, which CUDA before 12.4 lacks.
static OPENED: LazyLock<Result<(Cusparse, Option<Product<Address>>)>> = LazyLock::new(|| {
    let library = Library::open_with_version(&CUSPARSE)?;
    // SAFETY: that is the symbol's signature.
    Ok((Cusparse::find_in(&library)?, unsafe { library.find("cusparseSpMV_preprocess") }.ok()))
});

/// Calls a function on y = 1 · A · x + 0 · y.
///
/// # Safety
/// The operands' memory is alive, and `last` is what the function wants.
unsafe fn call<Last>(function: Product<Last>, operands: &[Owned; 4], last: Last) -> c_int {
    let [matrix, x, y, handle] = operands.each_ref().map(Owned::raw);
    // SAFETY: the objects are alive, the scalars are constants, and the caller vouches for the rest.
    unsafe { function(handle, NON_TRANSPOSE, &1.0, matrix, x, &0.0, y, R_32F, CSR_ALG1, last) }
}

pub(super) fn prepare(spmv: Spmv, memory: &Memory) -> Result<Work> {
    let (sparse, analyse) = OPENED.as_ref().map_err(Error::clone)?;
    let stream = &memory.stream;
    let count = |count| {
        let past = |_| Error::Unsupported(format!("cuSPARSE takes up to {} rows and entries", i32::MAX));
        i32::try_from(count).map(i64::from).map_err(past)
    };
    let (n, entries) = (count(spmv.n)?, count(spmv.entries)?);
    let at = |span: Span, len: i64| memory.address(span.with_bytes(4 * len as u64));
    let offsets = at(spmv.offsets, n + 1)?;
    let columns = at(spmv.columns, entries)?;
    let values = at(spmv.values, entries)?;
    let (x, y) = (at(spmv.x, n)?, at(spmv.y, n)?);

    // SAFETY: each object goes with its own destructor, each address is of as many elements as are stated, and the
    // backend drops the handle before the stream.
    let (operands, work_bytes) = unsafe {
        let csr = sparse.cusparseCreateCsr;
        let matrix = |it| csr(it, n, n, entries, offsets, columns, values, INDEX_32I, INDEX_32I, BASE_ZERO, R_32F);
        let vector = |at| {
            STATUSES.own("starting", |it| (sparse.cusparseCreateDnVec)(it, n, at, R_32F), sparse.cusparseDestroyDnVec)
        };
        let handle = STATUSES.own("starting", |it| (sparse.cusparseCreate)(it), sparse.cusparseDestroy)?;
        STATUSES.check((sparse.cusparseSetStream)(handle.raw(), stream.raw()), "taking the stream")?;
        let operands = [STATUSES.own("starting", matrix, sparse.cusparseDestroySpMat)?, vector(x)?, vector(y)?, handle];
        let bytes = STATUSES.ask("sizing its work area", |it| call(sparse.cusparseSpMV_bufferSize, &operands, it))?;
        (operands, bytes)
    };
    let work = stream.alloc(work_bytes.max(1) as u64)?;

    // The analysis reads the matrix, which may be written after a plan is loaded. It is therefore left to the first
    // execution, which is never a sample.
    let analyse = Cell::new(*analyse);
    // SAFETY: the work area has the size that was asked for, and freeing a buffer drops the closure.
    Ok(Box::new(move |_| unsafe {
        if let Some(analyse) = analyse.take() {
            STATUSES.check(call(analyse, &operands, work.raw()), "analysing the matrix")?;
        }
        STATUSES.check(call(sparse.cusparseSpMV, &operands, work.raw()), "multiplying")
    }))
}

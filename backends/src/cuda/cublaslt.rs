//! A model's linear layer, through cuBLASLt.

use std::{
    ffi::{c_int, c_void},
    rc::Rc,
    sync::LazyLock,
};

use itertools::Itertools;

use crate::{
    Element, Error, Linear, Result, Span,
    streams::{Address, Memory, Stream, Work},
    toolchain::{Handle, Library, LibrarySpec, Owned, Statuses, functions},
};

/// How many of the heuristic's best algorithms are asked for.
const CANDIDATES: usize = 8;

/// The workspace that cuBLAS has on Hopper. Offered much more, the heuristic suggests other algorithms, and at some shapes
/// all of those are slower: by a sixth at 8192 × 4096 × 14336 on an H100. Both lists are therefore searched.
const USUAL_WORKSPACE_BYTES: u64 = 32 << 20;

// These are values of `cudaDataType`, `cublasComputeType_t`, `cublasOperation_t` and `cublasLtReductionScheme_t`.
const R_32F: c_int = 0;
const R_16F: c_int = 2;
const R_16BF: c_int = 14;
const R_8F_E4M3: c_int = 28;
const COMPUTE_32F: c_int = 68;
const OP_T: c_int = 1;
const REDUCE_IN_COMPUTE_TYPE: u32 = 2;

// These are attributes of a product, and then of a preference.
const TRANSA: c_int = 3;
const A_SCALE_POINTER: c_int = 17;
const B_SCALE_POINTER: c_int = 18;
const MAX_WORKSPACE_BYTES: c_int = 1;
const REDUCTION_SCHEME_MASK: c_int = 3;

const ALLOC_FAILED: c_int = 3;
const ARCH_MISMATCH: c_int = 8;
const NOT_SUPPORTED: c_int = 15;

pub(super) const CUBLASLT: LibrarySpec = LibrarySpec::cuda("cuBLASLt", "cublasLt");

const STATUSES: Statuses = Statuses(|status, doing| match status {
    ALLOC_FAILED => Error::Unsupported(format!("cuBLASLt has too little memory for {doing}")),
    ARCH_MISMATCH | NOT_SUPPORTED => no_kernel(),
    _ => Error::Failed(format!("cuBLASLt gave error {status} on {doing}")),
});

fn no_kernel() -> Error {
    Error::Unsupported("cuBLASLt has no kernel for this shape and type on this GPU".into())
}

/// `cublasLtMatmulHeuristicResult_t`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Suggestion {
    algorithm: [u64; 8],
    workspace_bytes: usize,
    status: c_int,
    waves: f32,
    reserved: [c_int; 4],
}

functions! {
    Calls;
    cublasLtCreate(handle: *mut Handle);
    cublasLtDestroy(handle: Handle);
    cublasLtMatmulDescCreate(product: *mut Handle, sum_type: c_int, scale_type: c_int);
    cublasLtMatmulDescDestroy(product: Handle);
    cublasLtMatmulDescSetAttribute(product: Handle, attribute: c_int, value: *const c_void, bytes: usize);
    cublasLtMatrixLayoutCreate(layout: *mut Handle, data_type: c_int, rows: u64, columns: u64, pitch: i64);
    cublasLtMatrixLayoutDestroy(layout: Handle);
    cublasLtMatmulPreferenceCreate(preference: *mut Handle);
    cublasLtMatmulPreferenceDestroy(preference: Handle);
    cublasLtMatmulPreferenceSetAttribute(preference: Handle, attribute: c_int, value: *const c_void, bytes: usize);
    cublasLtMatmulAlgoGetHeuristic(
        handle: Handle, product: Handle, a: Handle, b: Handle, c: Handle, d: Handle, preference: Handle,
        most: c_int, suggestions: *mut Suggestion, count: *mut c_int
    );
    cublasLtMatmul(
        handle: Handle, product: Handle, alpha: *const f32, a: Address, a_layout: Handle, b: Address, b_layout: Handle,
        beta: *const f32, c: Address, c_layout: Handle, d: Address, d_layout: Handle, algorithm: *const [u64; 8],
        workspace: Address, workspace_bytes: usize, stream: Handle
    );
}

static OPENED: LazyLock<Result<Calls>> = LazyLock::new(|| Calls::find_in(&Library::open_with_version(&CUBLASLT)?));

type Setter = unsafe extern "C" fn(Handle, c_int, *const c_void, usize) -> c_int;

/// # Safety
/// The function is the one for objects of this kind.
unsafe fn set<T>(function: Setter, object: &Owned, attribute: c_int, value: T) -> Result<()> {
    // SAFETY: the object is alive, and the library copies the value's bytes.
    let status = unsafe { function(object.raw(), attribute, (&raw const value).cast(), size_of::<T>()) };
    STATUSES.check(status, "describing the product")
}

struct Matrix {
    at: Address,
    layout: Owned,
}

/// The library is column-major, so it sees each matrix transposed: yᵀ = (wᵀ)ᵀ · xᵀ.
struct Product {
    calls: &'static Calls,
    w: Matrix,
    x: Matrix,
    y: Matrix,
    description: Owned,
    handle: Owned,
}

impl Product {
    /// A new description does not allow fp8's fast accumulation, whose sums have fewer bits than an f32.
    fn new(calls: &'static Calls, linear: Linear, memory: &Memory) -> Result<Self> {
        let Linear { element, m, n, k, .. } = linear;
        let matrix = |span: Span, element: Element, rows: u64, columns: u64| {
            let at = memory.address(span.with_bytes(element.bytes_for(rows.saturating_mul(columns))))?;
            let data_type = match element {
                Element::F16 => R_16F,
                Element::Bf16 => R_16BF,
                Element::Fp8 => R_8F_E4M3,
                _ => return Err(no_kernel()),
            };
            // SAFETY: the one destroys what the other creates.
            let layout = unsafe {
                let create = |it| (calls.cublasLtMatrixLayoutCreate)(it, data_type, columns, rows, columns as i64);
                STATUSES.own("describing a matrix", create, calls.cublasLtMatrixLayoutDestroy)?
            };
            Ok(Matrix { at, layout })
        };
        let (w, x) = (matrix(linear.w, element, n, k)?, matrix(linear.x, element, m, k)?);
        let y = matrix(linear.y, if element == Element::Fp8 { Element::Bf16 } else { element }, m, n)?;
        // SAFETY: each object goes with its own destructor and setter, and each scale lies in a live buffer.
        unsafe {
            let handle = STATUSES.own("starting", |it| (calls.cublasLtCreate)(it), calls.cublasLtDestroy)?;
            let create = |it| (calls.cublasLtMatmulDescCreate)(it, COMPUTE_32F, R_32F);
            let description = STATUSES.own("starting", create, calls.cublasLtMatmulDescDestroy)?;
            let setter = calls.cublasLtMatmulDescSetAttribute;
            set(setter, &description, TRANSA, OP_T)?;
            for (scale, attribute) in linear.scales.into_iter().flatten().zip([B_SCALE_POINTER, A_SCALE_POINTER]) {
                set(setter, &description, attribute, memory.address(scale.with_bytes(Element::F32.bytes()))?)?;
            }
            Ok(Self { calls, w, x, y, description, handle })
        }
    }

    /// The heuristic's algorithms, with the best first. Any that splits k adds the parts in f32.
    fn suggestions(&self, most_workspace_bytes: u64) -> Result<Vec<Suggestion>> {
        let calls = self.calls;
        let [handle, product, w, x, y] =
            [&self.handle, &self.description, &self.w.layout, &self.x.layout, &self.y.layout].map(Owned::raw);
        let mut suggestions = [Suggestion::default(); CANDIDATES];
        // SAFETY: the preference goes with its own destructor and setter, the objects are alive, and the array has
        // the stated length.
        let count = unsafe {
            let create = |it| (calls.cublasLtMatmulPreferenceCreate)(it);
            let preference = STATUSES.own("starting", create, calls.cublasLtMatmulPreferenceDestroy)?;
            let setter = calls.cublasLtMatmulPreferenceSetAttribute;
            set(setter, &preference, MAX_WORKSPACE_BYTES, most_workspace_bytes)?;
            set(setter, &preference, REDUCTION_SCHEME_MASK, REDUCE_IN_COMPUTE_TYPE)?;
            let (ask, most, into) = (calls.cublasLtMatmulAlgoGetHeuristic, CANDIDATES as c_int, &mut suggestions);
            STATUSES.ask("choosing algorithms", |count| {
                ask(handle, product, w, x, y, y, preference.raw(), most, into.as_mut_ptr(), count)
            })?
        };
        Ok(suggestions.into_iter().take(count as usize).filter(|it| it.status == 0).collect())
    }

    fn bind(self: &Rc<Self>, suggestion: Suggestion, stream: &Stream) -> Result<Work> {
        let Suggestion { algorithm, workspace_bytes: bytes, .. } = suggestion;
        let (this, workspace) = (Rc::clone(self), stream.alloc(bytes.max(1) as u64)?);
        Ok(Box::new(move |stream| {
            let Self { calls, w, x, y, description, handle } = &*this;
            // SAFETY: each matrix lies in a live buffer, freeing a buffer drops the closure, and the workspace has the
            // size that was asked for. With a factor of 0, y is not read.
            let status = unsafe {
                (calls.cublasLtMatmul)(
                    handle.raw(),
                    description.raw(),
                    &1.0,
                    w.at,
                    w.layout.raw(),
                    x.at,
                    x.layout.raw(),
                    &0.0,
                    y.at,
                    y.layout.raw(),
                    y.at,
                    y.layout.raw(),
                    &raw const algorithm,
                    workspace.raw(),
                    bytes,
                    stream.raw(),
                )
            };
            STATUSES.check(status, "multiplying")
        }))
    }
}

pub(super) fn prepare(linear: Linear, memory: &Memory) -> Result<Vec<Work>> {
    let product = Rc::new(Product::new(OPENED.as_ref().map_err(Error::clone)?, linear, memory)?);
    // Every candidate has a workspace of its own, and together they leave half of the free memory.
    let share = memory.stream.free_memory().unwrap_or_default() / 2 / (2 * CANDIDATES) as u64;
    let lists = [product.suggestions(share.min(USUAL_WORKSPACE_BYTES))?, product.suggestions(share)?];
    let suggestions = lists.into_iter().flatten().unique_by(|it| it.algorithm).collect_vec();
    if suggestions.is_empty() {
        return Err(no_kernel());
    }
    suggestions.into_iter().map(|suggestion| product.bind(suggestion, &memory.stream)).collect()
}

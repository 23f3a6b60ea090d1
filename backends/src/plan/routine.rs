//! The routines of vendors' libraries that a plan can call. They are data, which keeps each
//! library's types out of the catalog.

use crate::{Element, Span};

#[derive(Clone, Debug)]
pub enum Routine {
    Blas(Blas),
    Fft(Fft),
    Spmv(Spmv),
    Primitive(Primitive),
    Linear(Linear),
    Attention(Attention),
    RmsNorm(RmsNorm),
}

/// `y[m, n] = x[m, k] · w[n, k]ᵀ`, with sums in f32. y has the inputs' type, or bf16 if that is fp8.
#[derive(Clone, Copy, Debug)]
pub struct Linear {
    pub element: Element,
    pub m: u64,
    pub n: u64,
    pub k: u64,
    pub x: Span,
    pub w: Span,
    /// In fp8, the f32 that x is scaled by, and the one for w.
    pub scales: Option<[Span; 2]>,
    pub y: Span,
}

/// out = softmax(q · kᵀ / √width) · v. The shape of q and out is `[batch, heads, queries, width]`, and that of k and v
/// is `[batch, kv_heads, keys, width]`. Each run of `heads / kv_heads` heads shares one head of k and v.
#[derive(Clone, Copy, Debug)]
pub struct Attention {
    pub element: Element,
    pub batch: u64,
    pub heads: u64,
    pub kv_heads: u64,
    pub queries: u64,
    pub keys: u64,
    pub width: u64,
    /// Whether query i sees only the keys up to i.
    pub is_causal: bool,
    pub q: Span,
    pub k: Span,
    pub v: Span,
    pub out: Span,
}

/// out = x / √(mean(x²) + epsilon) · gain, for each row of x.
#[derive(Clone, Copy, Debug)]
pub struct RmsNorm {
    pub element: Element,
    pub rows: u64,
    pub length: u64,
    pub epsilon: f32,
    pub x: Span,
    pub gain: Span,
    pub out: Span,
}

/// Forward transforms of complex f32 points, one after another in memory, and not normalised.
#[derive(Clone, Copy, Debug)]
pub struct Fft {
    pub length: u64,
    pub batch: u64,
    pub from: Span,
    pub to: Span,
}

/// y = A · x in f32, for a square matrix in compressed sparse rows with indices of 32 bits.
/// The indices must not change after the first execution.
#[derive(Clone, Copy, Debug)]
pub struct Spmv {
    pub n: u64,
    pub entries: u64,
    pub offsets: Span,
    pub columns: Span,
    pub values: Span,
    pub x: Span,
    pub y: Span,
}

/// A routine of dense linear algebra. Matrices are square and row-major, and f32 unless a type is named.
#[derive(Clone, Copy, Debug)]
pub enum Blas {
    /// sum = x · y
    Dot { element: Element, n: u64, x: Span, y: Span, sum: Span },
    /// C = A · B. C and every sum are f64 if the inputs are, and otherwise full f32.
    Gemm { inputs: Element, n: u64, a: Span, b: Span, c: Span },
    /// y = A · x
    Gemv { n: u64, a: Span, x: Span, y: Span },
    /// to = fromᵀ
    Transpose { n: u64, from: Span, to: Span },
}

/// A parallel primitive over n elements, which leaves its input as it is.
#[derive(Clone, Copy, Debug)]
pub struct Primitive {
    pub algorithm: Algorithm,
    pub n: u64,
    pub input: Span,
    pub output: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum Algorithm {
    Sum(Element),
    /// The inclusive prefix sums of u32.
    Scan,
    /// A sort of u32 into rising order.
    Sort,
    /// How often each value of a u8 occurs, as 256 u32.
    Histogram,
}

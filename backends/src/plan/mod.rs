//! What a variant hands to a backend: steps over spans of buffers. All of it is plain data that names no API.

mod buffer;
mod routine;
mod step;

pub use buffer::{Buffer, Place, SPAN_ALIGNMENT, Span};
pub use routine::{Algorithm, Attention, Blas, Fft, Linear, Primitive, RmsNorm, Routine, Spmv};
pub use step::{Argument, Binding, Call, Dispatch, HostFunction, Language, Launch, Plan, Step, TensorMap};

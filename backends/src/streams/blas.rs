//! The operands of a BLAS routine, as cuBLAS and rocBLAS both take them.

use std::ffi::c_int;

use super::{Allocation, address};
use crate::{Blas, Element, Error, Result, Span, buffers::Buffers};

/// A routine's n, and its three operands with the bytes that each has to have.
fn extents(blas: Blas) -> (u64, [(Span, u64); 3]) {
    let square = |n: u64, element: Element| element.bytes_for(n.saturating_mul(n));
    let line = |n: u64, element: Element| element.bytes_for(n);
    let f32 = Element::F32;
    match blas {
        Blas::Dot { element, n, x, y, sum } => {
            (n, [(x, line(n, element)), (y, line(n, element)), (sum, line(1, element))])
        }
        Blas::Gemm { inputs, n, a, b, c } => (n, [(a, square(n, inputs)), (b, square(n, inputs)), (c, square(n, f32))]),
        Blas::Gemv { n, a, x, y } => (n, [(a, square(n, f32)), (x, line(n, f32)), (y, line(n, f32))]),
        Blas::Transpose { n, from, to } => (n, [from, from, to].map(|span| (span, square(n, f32)))),
    }
}

/// Its n, and the addresses of two inputs and the output, once each is known to lie in a buffer.
pub(crate) fn operands(library: &str, blas: Blas, buffers: &Buffers<impl Allocation>) -> Result<(c_int, [u64; 3])> {
    if let Blas::Dot { element, .. } | Blas::Gemm { inputs: element, .. } = blas
        && ![Element::F32, if matches!(blas, Blas::Dot { .. }) { Element::F64 } else { Element::F16 }]
            .contains(&element)
    {
        return Err(Error::Unsupported(format!("the library has no {element}")));
    }
    let (n, operands) = extents(blas);
    let n = c_int::try_from(n).map_err(|_| Error::Unsupported(format!("{library} takes n up to {}", c_int::MAX)))?;
    let [first, second, third] = operands.map(|(span, bytes)| address(buffers, Span { bytes, ..span }));
    Ok((n, [first?, second?, third?]))
}

//! An array's type, shape and strides, as DLPack has them.

use std::fmt;

use crossflop::internal::benchmark::Tensor;
use crossflop_backends::Element;
use itertools::Itertools;
use pyo3::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct DataType {
    code: u8,
    bits: u8,
    lanes: u16,
}

const COMPLEX: u8 = 5;
const BOOL: u8 = 6;

impl DataType {
    fn of(element: Element) -> Self {
        let code = match element {
            Element::I8 | Element::I16 | Element::I32 | Element::I64 => 0,
            Element::U8 | Element::U16 | Element::U32 | Element::U64 => 1,
            Element::F16 | Element::Tf32 | Element::F32 | Element::F64 => 2,
            Element::Bf16 => 4,
            Element::Fp8 => 10,
        };
        Self { code, bits: element.bits() as u8, lanes: 1 }
    }

    /// The type of its numbers. A complex element has two, and a flag is a byte.
    fn element(self) -> Option<Element> {
        let plain = match self.code {
            COMPLEX => Self { code: 2, bits: self.bits / 2, ..self },
            BOOL => Self { code: 1, ..self },
            _ => self,
        };
        Element::ALL.iter().copied().find(|&element| element != Element::Tf32 && Self::of(element) == plain)
    }

    fn bytes(self) -> u64 {
        (u64::from(self.bits) * u64::from(self.lanes)).div_ceil(8)
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.code, self.element()) {
            (COMPLEX, _) => write!(f, "complex{}", self.bits),
            (BOOL, _) => write!(f, "bool"),
            (_, Some(element)) => write!(f, "{element}"),
            (code, None) => write!(f, "dlpack{code}_{}", self.bits),
        }
    }
}

#[pyclass(frozen, eq, str, module = "crossflop._native", from_py_object)]
#[derive(Clone, PartialEq)]
pub struct Layout {
    pub dtype: DataType,
    pub shape: Vec<u64>,
    /// The elements between neighbours along each side.
    pub strides: Vec<i64>,
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}[{}]", self.dtype, self.shape.iter().join("x"))
    }
}

impl Layout {
    /// With no strides it is row-major. A side of 1 gets its row-major stride too, so that equal layouts compare equal.
    pub fn new(dtype: DataType, shape: Vec<u64>, strides: Option<Vec<i64>>) -> Self {
        let stride = |side: usize| match &strides {
            Some(strides) if shape[side] > 1 => strides[side],
            _ => shape[side + 1..].iter().product::<u64>() as i64,
        };
        Self { dtype, strides: (0..shape.len()).map(stride).collect(), shape }
    }

    pub fn of(tensor: &Tensor) -> Self {
        Self::new(DataType::of(tensor.element), tensor.shape.clone(), None)
    }

    fn reach(&self, is_counted: fn(i64) -> bool) -> u64 {
        let sides = self.shape.iter().zip(&self.strides).filter(|(_, stride)| is_counted(**stride));
        sides.map(|(side, stride)| side.saturating_sub(1) * stride.unsigned_abs()).sum::<u64>() * self.dtype.bytes()
    }

    /// How far the first element lies from the lowest, which it is unless a stride is negative.
    pub fn first_byte(&self) -> u64 {
        self.reach(|stride| stride < 0)
    }

    /// The same array as one of plain numbers, with a last side of 2 if it is complex.
    pub fn numbers(&self) -> Option<(Element, Self)> {
        let (element, mut shape, mut strides) = (self.dtype.element()?, self.shape.clone(), self.strides.clone());
        if self.dtype.code == COMPLEX {
            strides.iter_mut().for_each(|stride| *stride *= 2);
            shape.push(2);
            strides.push(1);
        }
        Some((element, Self { dtype: DataType::of(element), shape, strides }))
    }

    /// Whether its elements fill their memory, with the sides in any order.
    pub fn is_dense(&self) -> bool {
        let sides = self.strides.iter().zip(&self.shape).filter(|(_, side)| **side > 1).sorted();
        sides
            .into_iter()
            .try_fold(1, |below, (&stride, &side)| (stride == below).then_some(below * side as i64))
            .is_some()
    }

    pub fn is_row_major(&self) -> bool {
        *self == self.row_major()
    }
}

#[pymethods]
impl Layout {
    #[getter]
    pub fn size(&self) -> u64 {
        self.shape.iter().product()
    }

    #[getter]
    pub fn nbytes(&self) -> u64 {
        self.reach(|_| true) + self.dtype.bytes()
    }

    pub fn row_major(&self) -> Self {
        Self::new(self.dtype, self.shape.clone(), None)
    }

    #[staticmethod]
    fn of_one_byte() -> Self {
        Self::new(DataType::of(Element::U8), vec![1], None)
    }
}

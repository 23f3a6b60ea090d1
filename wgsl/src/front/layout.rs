//! How a shader's variable lies in memory, in terms that need no naga. Offsets are naga's, so the
//! host and every backend agree.

use std::sync::Arc;

use naga::{Module, Scalar as S, TypeInner, proc::IndexableLength};

/// A number that a buffer can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    F16,
    F32,
    F64,
    I16,
    I32,
    I64,
    U16,
    U32,
    U64,
}

impl Scalar {
    pub const ALL: [Self; 9] =
        [Self::F16, Self::F32, Self::F64, Self::I16, Self::I32, Self::I64, Self::U16, Self::U32, Self::U64];

    const NAGA: [S; 9] = [S::F16, S::F32, S::F64, S::I16, S::I32, S::I64, S::U16, S::U32, S::U64];

    pub(crate) fn of(scalar: S) -> Option<Self> {
        Self::NAGA.iter().position(|&it| it == scalar).map(|at| Self::ALL[at])
    }

    /// The type's name in WGSL.
    pub fn name(self) -> &'static str {
        ["f16", "f32", "f64", "i16", "i32", "i64", "u16", "u32", "u64"][self as usize]
    }

    pub fn bytes(self) -> u64 {
        Self::NAGA[self as usize].width.into()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    pub fn is_signed(self) -> bool {
        !matches!(self, Self::U16 | Self::U32 | Self::U64)
    }
}

/// An atomic is its scalar, and a matrix is an array of its columns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layout {
    Scalar(Scalar),
    Vector(u64, Scalar),
    /// A runtime-sized array has no `len`.
    Array {
        element: Arc<Layout>,
        stride: u64,
        len: Option<u64>,
    },
    Struct {
        members: Vec<Member>,
        bytes: u64,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub name: String,
    pub offset: u64,
    pub layout: Arc<Layout>,
}

impl Layout {
    /// The offset and stride of the runtime-sized array that the type is, or ends in.
    pub fn tail(&self) -> Option<(u64, u64)> {
        match self {
            &Self::Array { stride, len: None, .. } => Some((0, stride)),
            Self::Struct { members, .. } => {
                let last = members.last()?;
                last.layout.tail().map(|(offset, stride)| (last.offset + offset, stride))
            }
            _ => None,
        }
    }

    /// The least that a buffer of this type holds: a runtime-sized array has one element.
    pub fn least_bytes(&self) -> u64 {
        match *self {
            Self::Scalar(scalar) => scalar.bytes(),
            Self::Vector(lanes, scalar) => lanes * scalar.bytes(),
            Self::Array { stride, len, .. } => stride * len.unwrap_or(1),
            Self::Struct { bytes, .. } => bytes,
        }
    }
}

/// The layout of each type, by its index. `None` for a type that no buffer can hold.
pub(super) fn layouts(module: &Module) -> Vec<Option<Arc<Layout>>> {
    let mut known: Vec<Option<Arc<Layout>>> = Vec::new();
    for (_, ty) in module.types.iter() {
        let layout = || match ty.inner {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => Scalar::of(scalar).map(Layout::Scalar),
            TypeInner::Vector { size, scalar } => Some(Layout::Vector(size as u64, Scalar::of(scalar)?)),
            TypeInner::Matrix { columns, rows, scalar } => Some(Layout::Array {
                element: Arc::new(Layout::Vector(rows as u64, Scalar::of(scalar)?)),
                stride: (rows as u64).next_power_of_two() * u64::from(scalar.width),
                len: Some(columns as u64),
            }),
            TypeInner::Array { base, size, stride } => {
                let len = match size.resolve(module.to_ctx()).ok()? {
                    IndexableLength::Known(len) => Some(len.into()),
                    IndexableLength::Dynamic => None,
                };
                Some(Layout::Array { element: known[base.index()].clone()?, stride: stride.into(), len })
            }
            TypeInner::Struct { ref members, span } => {
                let member = |it: &naga::StructMember| {
                    let layout = known[it.ty.index()].clone()?;
                    Some(Member { name: it.name.clone()?, offset: it.offset.into(), layout })
                };
                Some(Layout::Struct { members: members.iter().map(member).collect::<Option<_>>()?, bytes: span.into() })
            }
            _ => None,
        };
        known.push(layout().map(Arc::new));
    }
    known
}

//! The types of values and places, with WGSL's sizes and alignments.

use std::rc::Rc;

use naga::{CooperativeRole, Scalar, ScalarKind};

use super::Name;

#[derive(Clone, Debug)]
pub enum Type {
    Void,
    Scalar(Scalar),
    Atomic(Scalar),
    Vector(u32, Scalar),
    Matrix {
        columns: u32,
        rows: u32,
        scalar: Scalar,
    },
    /// The element and the length, which a runtime-sized array lacks.
    Array(Rc<Type>, Option<u32>),
    Struct(Rc<Struct>),
    /// A 16 × 16 matrix that a subgroup holds together. Factors are of f16, and sums of f32.
    Cooperative(CooperativeRole),
    /// The workgroup memory through which one invocation takes part in emulated subgroup operations.
    SubgroupSlot,
    /// A scalar for each of so many neighbouring invocations, in one of a processor's vector registers.
    Strip(u32, Scalar),
}

#[derive(Debug)]
pub struct Struct {
    pub name: Name,
    pub members: Vec<Member>,
    pub size: u32,
    pub alignment: u32,
}

#[derive(Debug)]
pub struct Member {
    pub name: Name,
    pub ty: Type,
    /// The unused bytes that follow the member.
    pub padding: u32,
}

pub fn unsigned(scalar: Scalar) -> Scalar {
    Scalar { kind: ScalarKind::Uint, ..scalar }
}

impl Type {
    pub const BOOL: Self = Self::Scalar(Scalar::BOOL);
    pub const U32: Self = Self::Scalar(Scalar::U32);

    pub fn array(element: Self, length: u32) -> Self {
        Self::Array(Rc::new(element), Some(length))
    }

    /// A struct whose only member has this type, and whose size is a multiple of this alignment.
    pub fn padded(name: Name, ty: Self, alignment: u32) -> Self {
        let alignment = alignment.max(ty.alignment());
        let size = ty.size().next_multiple_of(alignment);
        let members = vec![Member { name: name.clone(), padding: size - ty.size(), ty }];
        Self::Struct(Rc::new(Struct { name, members, size, alignment }))
    }

    /// The type of each lane of a scalar, a vector or a matrix. `None` for any other type.
    pub fn scalar(&self) -> Option<Scalar> {
        match *self {
            Self::Scalar(scalar) | Self::Atomic(scalar) | Self::Vector(_, scalar) | Self::Matrix { scalar, .. } => {
                Some(scalar)
            }
            Self::Strip(_, scalar) => Some(scalar),
            _ => None,
        }
    }

    /// The number of lanes, columns, elements or members. `None` if the type has no parts, or no fixed number.
    pub fn part_count(&self) -> Option<u32> {
        match self {
            &Self::Vector(count, _) | &Self::Matrix { columns: count, .. } => Some(count),
            Self::Array(_, length) => *length,
            Self::Struct(it) => Some(it.members.len() as u32),
            _ => None,
        }
    }

    pub fn part(&self, at: u32) -> Self {
        match self {
            &Self::Vector(_, scalar) => Self::Scalar(scalar),
            &Self::Matrix { rows, scalar, .. } => Self::Vector(rows, scalar),
            Self::Array(element, _) => Self::clone(element),
            Self::Struct(it) => it.members[at as usize].ty.clone(),
            _ => unreachable!("{self:?} has no parts"),
        }
    }

    /// The scalars and cooperative matrices in a value. A runtime-sized array counts as one.
    pub fn leaf_count(&self) -> u32 {
        match (self, self.part_count()) {
            (Self::Struct(it), _) => {
                it.members.iter().fold(0, |sum, member| member.ty.leaf_count().saturating_add(sum))
            }
            (_, Some(count)) => self.part(0).leaf_count().saturating_mul(count),
            (_, None) => 1,
        }
    }

    /// The bytes from the start of a value to one of its parts.
    pub fn offset_of(&self, at: u32) -> u32 {
        match self {
            Self::Struct(it) => it.members[..at as usize].iter().map(|member| member.ty.size() + member.padding).sum(),
            _ => self.part(0).size().next_multiple_of(self.part(0).alignment()).saturating_mul(at),
        }
    }

    pub fn alignment(&self) -> u32 {
        match self {
            Self::Scalar(scalar) | Self::Atomic(scalar) => scalar.width.into(),
            Self::Vector(lanes, scalar) => lanes.next_power_of_two() * u32::from(scalar.width),
            Self::Matrix { .. } | Self::Array(..) => self.part(0).alignment(),
            Self::Struct(it) => it.alignment,
            Self::Void | Self::Cooperative(_) | Self::SubgroupSlot | Self::Strip(..) => 4,
        }
    }

    /// The bytes of a value. A runtime-sized array counts one element, and a type with no layout in WGSL none.
    pub fn size(&self) -> u32 {
        match self {
            Self::Scalar(scalar) | Self::Atomic(scalar) => scalar.width.into(),
            Self::Vector(lanes, scalar) => lanes * u32::from(scalar.width),
            Self::Matrix { .. } | Self::Array(..) => {
                let stride = self.part(0).size().next_multiple_of(self.alignment());
                stride.saturating_mul(self.part_count().unwrap_or(1))
            }
            Self::Struct(it) => it.size,
            Self::Void | Self::Cooperative(_) | Self::SubgroupSlot | Self::Strip(..) => 0,
        }
    }

    pub fn contains(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Matrix { .. } | Self::Array(..) => self.part(0).contains(test),
                Self::Struct(it) => it.members.iter().any(|member| member.ty.contains(test)),
                _ => false,
            }
    }

    pub fn has_padding(&self) -> bool {
        self.contains(&|ty| match ty {
            Self::Matrix { .. } | Self::Array(..) => matches!(ty.part(0), Self::Vector(3, _)),
            Self::Struct(it) => it.members.iter().any(|member| member.padding > 0),
            _ => false,
        })
    }
}

//! What symbolic execution knows of a value: an integer's term, or the bytes of a buffer that it is a copy of.

use std::rc::Rc;

use naga::{BinaryOperator as B, Scalar, ScalarKind};

use super::terms::{Term, Terms};
use crate::ir::{Expr, Op, Type};

/// A value with more scalars than this is not followed.
const MOST_SCALARS: u32 = 256;

/// Some bytes of an element of a read-only array if a guard holds, and else zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Data {
    /// The array's number, for [`super::Tracer::array`].
    pub array: usize,
    pub index: Term,
    pub guard: Term,
    /// Where in the element the bytes start.
    pub offset: u32,
    pub bytes: u32,
    /// Whether the bytes are an f16 that has been converted to f32.
    pub is_widened: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Unknown,
    /// An integer or a bool of 32 bits, or the zero of any scalar type.
    Word(Term),
    Data(Data),
    Parts(Rc<[Self]>),
}

impl Value {
    pub const ZERO: Self = Self::Word(Term::ZERO);

    /// A value of the type, from what `scalar` makes of each scalar's path, type and offset in bytes.
    pub fn of_type(ty: &Type, scalar: &mut impl FnMut(&[u32], Scalar, u32) -> Self) -> Self {
        fn part(
            ty: &Type,
            path: &mut Vec<u32>,
            offset: u32,
            scalar: &mut impl FnMut(&[u32], Scalar, u32) -> Value,
        ) -> Value {
            let Some(count) = ty.part_count() else {
                return if let Type::Scalar(it) = *ty { scalar(path, it, offset) } else { Value::Unknown };
            };
            let parts = (0..count).map(|at| {
                path.push(at);
                let value = part(&ty.part(at), path, offset + ty.offset_of(at), scalar);
                path.pop();
                value
            });
            Value::Parts(parts.collect())
        }
        if ty.leaf_count() > MOST_SCALARS { Self::Unknown } else { part(ty, &mut Vec::new(), 0, scalar) }
    }

    pub fn term(&self) -> Option<Term> {
        if let Self::Word(term) = *self { Some(term) } else { None }
    }

    pub fn part(&self, at: u32) -> Self {
        let Self::Parts(parts) = self else { return Self::Unknown };
        parts.get(at as usize).cloned().unwrap_or(Self::Unknown)
    }

    /// The value with another at this path into it.
    pub fn with_part(&self, path: &[u32], new: Self) -> Self {
        match (self, path) {
            (_, []) => new,
            (Self::Parts(parts), &[at, ref rest @ ..]) if (at as usize) < parts.len() => {
                let mut parts = parts.to_vec();
                parts[at as usize] = parts[at as usize].with_part(rest, new);
                Self::Parts(parts.into())
            }
            _ => Self::Unknown,
        }
    }

    pub fn select(terms: &mut Terms, condition: Term, if_true: &Self, if_false: &Self) -> Self {
        let mut guarded =
            |data: Data, this, that| Self::Data(Data { guard: terms.select(condition, this, that), ..data });
        match (if_true, if_false) {
            _ if condition == Term::ZERO => if_false.clone(),
            _ if condition == Term::ONE || if_true == if_false => if_true.clone(),
            (&Self::Data(this), &Self::ZERO) => guarded(this, this.guard, Term::ZERO),
            (&Self::ZERO, &Self::Data(that)) => guarded(that, Term::ZERO, that.guard),
            (&Self::Data(this), &Self::Data(that)) if (Data { guard: that.guard, ..this }) == that => {
                guarded(this, this.guard, that.guard)
            }
            (&Self::Word(this), &Self::Word(that)) => Self::Word(terms.select(condition, this, that)),
            (Self::Parts(these), Self::Parts(those)) => Self::Parts(
                these.iter().zip(&**those).map(|(this, that)| Self::select(terms, condition, this, that)).collect(),
            ),
            _ => Self::Unknown,
        }
    }
}

impl Data {
    /// What an operation makes of these bytes, if it only moves them. `second` is its other operand, if that is a
    /// constant.
    pub fn after(self, expression: &Expr, second: Option<u32>) -> Option<Self> {
        let (from, to) = (expression.operands[0].ty.scalar()?, expression.ty.scalar()?);
        let half = |which: u32| Self { offset: self.offset + 2 * which, bytes: 2, ..self };
        let is_unsigned = from.kind == ScalarKind::Uint;
        match (&expression.op, from, to) {
            (Op::Convert, Scalar::F32, Scalar::F16) if self.is_widened => Some(Self { is_widened: false, ..self }),
            _ if self.is_widened => None,
            (Op::Convert, Scalar::F16, Scalar::F32) => Some(Self { is_widened: true, ..self }),
            (Op::Bitcast, ..) | (Op::Convert, Scalar::U32, Scalar::I32) | (Op::Convert, Scalar::I32, Scalar::U32) => {
                Some(self)
            }
            (Op::Convert, Scalar::U32, Scalar::U16) => Some(half(0)),
            (&Op::HalfWord(which), ..) if self.bytes == 4 => Some(half(which as u32)),
            (Op::Binary(B::And), ..) if second == Some(0xffff) => Some(half(0)),
            (Op::Binary(B::ShiftRight), ..) if second == Some(0) => Some(self),
            (Op::Binary(B::ShiftRight), ..) if second == Some(16) && is_unsigned && self.bytes == 4 => Some(half(1)),
            _ => None,
        }
    }
}

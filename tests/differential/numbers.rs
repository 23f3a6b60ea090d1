//! WGSL's scalars, vectors and matrices on the host: their values, bytes and layout.

use std::fmt;

use half::f16;

pub use Scalar::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// A buffer holds one as a `u32` of 0 or 1.
    Bool,
    I32,
    U32,
    F32,
    F16,
    I16,
    U16,
    I64,
    U64,
    F64,
}

pub const INTEGERS: [Scalar; 6] = [I32, U32, I16, U16, I64, U64];
pub const FLOATS: [Scalar; 3] = [F32, F16, F64];

impl Scalar {
    pub fn bytes(self) -> usize {
        match self {
            F16 | I16 | U16 => 2,
            Bool | I32 | U32 | F32 => 4,
            I64 | U64 | F64 => 8,
        }
    }

    pub fn bits(self) -> u32 {
        8 * self.bytes() as u32
    }

    pub fn is_float(self) -> bool {
        FLOATS.contains(&self)
    }

    pub fn is_signed(self) -> bool {
        matches!(self, I16 | I32 | I64)
    }

    /// The least and the greatest integer of this type.
    pub fn range(self) -> (i128, i128) {
        let least = if self.is_signed() { -1 << (self.bits() - 1) } else { 0 };
        (least, least + (1 << self.bits()) - 1)
    }

    /// The integer of this type that has the same low bits.
    pub fn wrap(self, value: i128) -> i128 {
        let least = self.range().0;
        value.wrapping_sub(least).rem_euclid(1 << self.bits()) + least
    }

    pub fn encode(self, number: Number) -> Vec<u8> {
        match self {
            F16 => f16::from_f64(number.float()).to_le_bytes().to_vec(),
            F32 => (number.float() as f32).to_le_bytes().to_vec(),
            F64 => number.float().to_le_bytes().to_vec(),
            _ => number.int().to_le_bytes()[..self.bytes()].to_vec(),
        }
    }

    /// Reads the start of `bytes`.
    pub fn decode(self, bytes: &[u8]) -> Number {
        let bits = bytes[..self.bytes()].iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        match self {
            F16 => Number::Float(f16::from_bits(bits as u16).to_f64()),
            F32 => Number::Float(f32::from_bits(bits as u32).into()),
            F64 => Number::Float(f64::from_bits(bits)),
            _ => Number::Int(self.wrap(bits.into())),
        }
    }

    pub fn vector(self, rows: usize) -> Type {
        self.matrix(1, rows)
    }

    pub fn matrix(self, columns: usize, rows: usize) -> Type {
        Type { scalar: self, columns, rows }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A vector has one column, and a scalar has one row too. Lanes are counted column by column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub scalar: Scalar,
    pub columns: usize,
    pub rows: usize,
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        scalar.vector(1)
    }
}

impl Type {
    pub fn lanes(self) -> usize {
        self.columns * self.rows
    }

    pub fn align(self) -> usize {
        self.rows.next_power_of_two() * self.scalar.bytes()
    }

    pub fn size(self) -> usize {
        if self.columns == 1 { self.rows * self.scalar.bytes() } else { self.columns * self.align() }
    }

    pub fn offset(self, lane: usize) -> usize {
        lane / self.rows * self.align() + lane % self.rows * self.scalar.bytes()
    }

    /// The same shape, of another scalar.
    pub fn of(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { scalar, columns: 1, rows: 1 } => write!(f, "{scalar}"),
            Self { scalar, columns: 1, rows } => write!(f, "vec{rows}<{scalar}>"),
            Self { scalar, columns, rows } => write!(f, "mat{columns}x{rows}<{scalar}>"),
        }
    }
}

/// The value of any scalar.
#[derive(Clone, Copy, PartialEq)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    pub fn int(self) -> i128 {
        match self {
            Self::Int(value) => value,
            Self::Float(value) => value as i128,
        }
    }

    pub fn float(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

/// What the specification allows one scalar to be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Want {
    Exactly(i128),
    Between(f64, f64),
    /// An indeterminate value, as after an overflow.
    Anything,
}

impl Want {
    pub fn admits(self, found: Number) -> bool {
        match self {
            Self::Exactly(value) => found == Number::Int(value),
            Self::Between(low, high) => (low..=high).contains(&found.float()),
            Self::Anything => true,
        }
    }

    /// An integer's reference may be worked out without bounds, and wrapped afterwards.
    pub fn wrapped(self, scalar: Scalar) -> Self {
        if let Self::Exactly(value) = self { Self::Exactly(scalar.wrap(value)) } else { self }
    }
}

impl From<i128> for Want {
    fn from(value: i128) -> Self {
        Self::Exactly(value)
    }
}

impl From<bool> for Want {
    fn from(value: bool) -> Self {
        Self::Exactly(value.into())
    }
}

impl From<f64> for Want {
    fn from(value: f64) -> Self {
        Self::Between(value, value)
    }
}

impl From<Number> for Want {
    fn from(number: Number) -> Self {
        match number {
            Number::Int(value) => value.into(),
            Number::Float(value) => value.into(),
        }
    }
}

impl<T: Into<Want>> From<Option<T>> for Want {
    fn from(want: Option<T>) -> Self {
        want.map_or(Self::Anything, Into::into)
    }
}

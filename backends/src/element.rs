//! The types of the numbers that a tensor can hold.

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use crate::Scalar;

/// The type of each number in a tensor. It is printed and parsed by its name, in either case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Element {
    F16,
    Bf16,
    /// An f32 of which matrix units use ten bits of fraction.
    Tf32,
    /// The E4M3 format, which has no infinity and one NaN of each sign.
    Fp8,
    F32,
    F64,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
}

/// What kind of number an [`Element`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ElementClass {
    Float,
    Signed,
    Unsigned,
}

impl Element {
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The name is WGSL's, for the types that WGSL has.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The size in memory. It is in bits so that a type can pack several numbers into a byte.
    pub fn bits(self) -> u64 {
        match self {
            Self::Fp8 | Self::I8 | Self::U8 => 8,
            Self::F16 | Self::Bf16 | Self::I16 | Self::U16 => 16,
            Self::Tf32 | Self::F32 | Self::I32 | Self::U32 => 32,
            Self::F64 | Self::I64 | Self::U64 => 64,
        }
    }

    /// The bytes that `count` packed numbers take up, or `u64::MAX` if they take more.
    pub fn bytes_for(self, count: u64) -> u64 {
        (u128::from(count) * u128::from(self.bits())).div_ceil(8).try_into().unwrap_or(u64::MAX)
    }

    pub fn class(self) -> ElementClass {
        match self {
            Self::F16 | Self::Bf16 | Self::Tf32 | Self::Fp8 | Self::F32 | Self::F64 => ElementClass::Float,
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => ElementClass::Signed,
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => ElementClass::Unsigned,
        }
    }

    pub fn is_float(self) -> bool {
        self.class() == ElementClass::Float
    }
}

impl From<Scalar> for Element {
    fn from(scalar: Scalar) -> Self {
        match scalar {
            Scalar::F16 => Self::F16,
            Scalar::F32 => Self::F32,
            Scalar::F64 => Self::F64,
            Scalar::I16 => Self::I16,
            Scalar::I32 => Self::I32,
            Scalar::I64 => Self::I64,
            Scalar::U16 => Self::U16,
            Scalar::U32 => Self::U32,
            Scalar::U64 => Self::U64,
        }
    }
}

#[test]
fn a_shaders_scalar_keeps_its_name_size_and_class() {
    for scalar in Scalar::ALL {
        let element = Element::from(scalar);
        assert_eq!(scalar.name().to_uppercase().parse(), Ok(element));
        assert_eq!((element.name(), element.bytes_for(3)), (scalar.name(), 3 * scalar.bytes()));
        assert_eq!(element.is_float(), scalar.is_float());
        assert_eq!(element.class() != ElementClass::Unsigned, scalar.is_signed());
    }
}

//! The types of the numbers that a tensor can hold, and how the host reads and writes their values.

use bytemuck::{cast_slice, cast_slice_mut};
use half::{bf16, f16};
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

    pub fn is_float(self) -> bool {
        self.fraction_bits() > 0
    }

    /// The bytes of one number.
    pub fn bytes(self) -> u64 {
        self.bytes_for(1)
    }

    /// The bits after a float's point. An integer has none.
    pub fn fraction_bits(self) -> u32 {
        match self {
            Self::Fp8 => 3,
            Self::Bf16 => 7,
            Self::F16 | Self::Tf32 => 10,
            Self::F32 => 23,
            Self::F64 => 52,
            _ => 0,
        }
    }

    /// The step from 1 to the next number.
    pub fn epsilon(self) -> f64 {
        0.5_f64.powi(self.fraction_bits() as i32)
    }

    /// Reads numbers from bytes that are aligned for the type. That is exact but for integers past 2^53.
    pub fn widen(self, bytes: &[u8], into: &mut [f64]) {
        match self {
            Self::F16 => convert(cast_slice(bytes), into, |bits| f16::from_bits(bits).to_f64()),
            Self::Bf16 => convert(cast_slice(bytes), into, |bits| bf16::from_bits(bits).to_f64()),
            Self::Fp8 => convert(bytes, into, from_fp8),
            Self::Tf32 | Self::F32 => convert::<f32, _>(cast_slice(bytes), into, f64::from),
            Self::F64 => into.copy_from_slice(cast_slice(bytes)),
            Self::I8 => convert::<i8, _>(cast_slice(bytes), into, f64::from),
            Self::U8 => convert(bytes, into, f64::from),
            Self::I16 => convert::<i16, _>(cast_slice(bytes), into, f64::from),
            Self::U16 => convert::<u16, _>(cast_slice(bytes), into, f64::from),
            Self::I64 => convert::<i64, _>(cast_slice(bytes), into, |value| value as f64),
            Self::U64 => convert::<u64, _>(cast_slice(bytes), into, |value| value as f64),
            Self::I32 => convert::<i32, _>(cast_slice(bytes), into, f64::from),
            Self::U32 => convert::<u32, _>(cast_slice(bytes), into, f64::from),
        }
    }

    /// Writes values that the type holds exactly, into bytes that are aligned for it.
    pub fn narrow(self, values: &[f64], into: &mut [u8]) {
        match self {
            Self::F16 => convert(values, cast_slice_mut(into), |value| f16::from_f32(value as f32).to_bits()),
            Self::Bf16 => convert(values, cast_slice_mut(into), |value| bf16::from_f32(value as f32).to_bits()),
            Self::Fp8 => convert(values, into, to_fp8),
            Self::Tf32 | Self::F32 => convert(values, cast_slice_mut(into), |value| value as f32),
            Self::F64 => cast_slice_mut(into).copy_from_slice(values),
            Self::I8 => convert(values, cast_slice_mut(into), |value| value as i8),
            Self::U8 => convert(values, into, |value| value as u8),
            Self::I16 => convert(values, cast_slice_mut(into), |value| value as i16),
            Self::U16 => convert(values, cast_slice_mut(into), |value| value as u16),
            Self::I64 => convert(values, cast_slice_mut(into), |value| value as i64),
            Self::U64 => convert(values, cast_slice_mut(into), |value| value as u64),
            Self::I32 => convert(values, cast_slice_mut(into), |value| value as i32),
            Self::U32 => convert(values, cast_slice_mut(into), |value| value as u32),
        }
    }

    /// The bytes of one value.
    pub fn encode(self, value: f64) -> Vec<u8> {
        let mut word = 0_u64;
        let bytes = &mut bytemuck::bytes_of_mut(&mut word)[..self.bytes() as usize];
        self.narrow(&[value], bytes);
        bytes.to_vec()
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

const FP8_NAN: u8 = 0x7F;

/// An f16 has the same fields with one more bit of exponent, so the shifted bits are the f16 of a 256th of the value.
fn from_fp8(byte: u8) -> f64 {
    let scaled = f16::from_bits(u16::from(byte & 0x80) << 8 | u16::from(byte & 0x7F) << 7);
    if byte & 0x7F == FP8_NAN { f64::NAN } else { scaled.to_f64() * 256.0 }
}

fn to_fp8(value: f64) -> u8 {
    let bits = f16::from_f64(value / 256.0).to_bits();
    (bits >> 8 & 0x80 | bits >> 7 & 0x7F) as u8
}

#[inline(always)]
fn convert<From: Copy, To>(from: &[From], to: &mut [To], one: impl Fn(From) -> To) {
    to.iter_mut().zip(from).for_each(|(to, &from)| *to = one(from));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shaders_scalar_keeps_its_name_size_and_class() {
        for scalar in Scalar::ALL {
            let element = Element::from(scalar);
            assert_eq!(scalar.name().to_uppercase().parse(), Ok(element));
            assert_eq!((element.name(), element.bytes_for(3)), (scalar.name(), 3 * scalar.bytes()));
            assert_eq!(element.is_float(), scalar.is_float());
        }
    }

    #[test]
    fn fp8_has_the_values_of_the_e4m3_specification() {
        let known = [(0x7E, 448.0), (0x38, 1.0), (0xBC, -1.5), (0x08, 0.015_625), (0x01, 0.001_953_125)];
        for (byte, value) in known {
            assert_eq!((from_fp8(byte), to_fp8(value)), (value, byte));
        }
        assert!(from_fp8(0x7F).is_nan() && from_fp8(0xFF).is_nan());
    }

    #[test]
    fn every_type_gives_back_what_it_can_hold() {
        for ty in Element::ALL.iter().copied() {
            let (values, mut words, mut found) = ([3.0, 1.0 + ty.epsilon()], [0_u64; 2], [0.0; 2]);
            let bytes = &mut bytemuck::bytes_of_mut(&mut words)[..2 * ty.bytes() as usize];
            ty.narrow(&values, bytes);
            ty.widen(bytes, &mut found);
            assert_eq!(found, values, "{ty:?}");
        }
    }
}

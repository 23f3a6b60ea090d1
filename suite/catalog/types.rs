//! The types of elements, and their values as the host sees them.

use crossflop_backends::{Element, Error, Result};
use half::{bf16, f16};

use super::{Axis, Params};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    F16,
    Bf16,
    /// An f32 of which matrix units use ten bits of fraction.
    Tf32,
    /// E4M3: it has no infinity, and one NaN of each sign.
    Fp8,
    F32,
    F64,
    I8,
    U8,
    I32,
    U32,
}

const FP8_NAN: u8 = 0x7F;

/// An f16 has the same fields, with one more bit of exponent. So this is the f16 of a 256th of the value.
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

impl Type {
    const ALL: [Self; 10] =
        [Self::F16, Self::Bf16, Self::Tf32, Self::Fp8, Self::F32, Self::F64, Self::I8, Self::U8, Self::I32, Self::U32];

    /// The type that `params` names, or f32.
    pub fn of(params: &Params) -> Self {
        Self::ALL.into_iter().find(|ty| params.get(Axis::TYPE) == Some(&ty.name().into())).unwrap_or(Self::F32)
    }

    /// As in WGSL, where that has it.
    pub fn name(self) -> &'static str {
        ["f16", "bf16", "tf32", "fp8", "f32", "f64", "i8", "u8", "i32", "u32"][self as usize]
    }

    pub fn bytes(self) -> u64 {
        match self {
            Self::Fp8 | Self::I8 | Self::U8 => 1,
            Self::F16 | Self::Bf16 => 2,
            Self::Tf32 | Self::F32 | Self::I32 | Self::U32 => 4,
            Self::F64 => 8,
        }
    }

    pub(super) fn fraction_bits(self) -> u32 {
        match self {
            Self::I8 | Self::U8 | Self::I32 | Self::U32 => 0,
            Self::Fp8 => 3,
            Self::Bf16 => 7,
            Self::F16 | Self::Tf32 => 10,
            Self::F32 => 23,
            Self::F64 => 52,
        }
    }

    /// From 1 to the next number.
    pub(super) fn epsilon(self) -> f64 {
        0.5_f64.powi(self.fraction_bits() as i32)
    }

    /// As a vendor's library knows it.
    pub(super) fn float(self) -> Result<Element> {
        match self {
            Self::F16 => Ok(Element::F16),
            Self::F32 => Ok(Element::F32),
            Self::F64 => Ok(Element::F64),
            _ => Err(Error::Unsupported(format!("the library has no {}", self.name()))),
        }
    }

    /// Exactly. `bytes` are aligned for the type.
    pub fn widen(self, bytes: &[u8], into: &mut [f64]) {
        use bytemuck::cast_slice;
        match self {
            Self::F16 => convert(cast_slice(bytes), into, |bits| f16::from_bits(bits).to_f64()),
            Self::Bf16 => convert(cast_slice(bytes), into, |bits| bf16::from_bits(bits).to_f64()),
            Self::Fp8 => convert(bytes, into, from_fp8),
            Self::Tf32 | Self::F32 => convert::<f32, _>(cast_slice(bytes), into, f64::from),
            Self::F64 => into.copy_from_slice(cast_slice(bytes)),
            Self::I8 => convert::<i8, _>(cast_slice(bytes), into, f64::from),
            Self::U8 => convert(bytes, into, f64::from),
            Self::I32 => convert::<i32, _>(cast_slice(bytes), into, f64::from),
            Self::U32 => convert::<u32, _>(cast_slice(bytes), into, f64::from),
        }
    }

    /// For values that the type holds exactly. `into` is aligned for it.
    pub fn narrow(self, values: &[f64], into: &mut [u8]) {
        use bytemuck::cast_slice_mut;
        match self {
            Self::F16 => convert(values, cast_slice_mut(into), |value| f16::from_f32(value as f32).to_bits()),
            Self::Bf16 => convert(values, cast_slice_mut(into), |value| bf16::from_f32(value as f32).to_bits()),
            Self::Fp8 => convert(values, into, to_fp8),
            Self::Tf32 | Self::F32 => convert(values, cast_slice_mut(into), |value| value as f32),
            Self::F64 => cast_slice_mut(into).copy_from_slice(values),
            Self::I8 => convert(values, cast_slice_mut(into), |value| value as i8),
            Self::U8 => convert(values, into, |value| value as u8),
            Self::I32 => convert(values, cast_slice_mut(into), |value| value as i32),
            Self::U32 => convert(values, cast_slice_mut(into), |value| value as u32),
        }
    }

    /// One value's bytes.
    pub fn encode(self, value: f64) -> Vec<u8> {
        let mut word = 0_u64;
        let bytes = &mut bytemuck::bytes_of_mut(&mut word)[..self.bytes() as usize];
        self.narrow(&[value], bytes);
        bytes.to_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
        for ty in Type::ALL {
            let (values, mut words, mut found) = ([3.0, 1.0 + ty.epsilon()], [0_u64; 2], [0.0; 2]);
            let bytes = &mut bytemuck::bytes_of_mut(&mut words)[..2 * ty.bytes() as usize];
            ty.narrow(&values, bytes);
            ty.widen(bytes, &mut found);
            assert_eq!(found, values, "{ty:?}");
        }
    }
}

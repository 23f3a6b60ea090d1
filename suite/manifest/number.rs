//! A number in a manifest, and its bits in each of WGSL's scalar types.

use crossflop_backends::Scalar;
use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Number {
    #[strum(to_string = "{0}")]
    Whole(i128),
    #[strum(to_string = "{0:?}")]
    Real(f64),
}

pub fn range(scalar: Scalar) -> [i128; 2] {
    let count = 1_i128 << (8 * scalar.bytes());
    if scalar.is_signed() { [-count / 2, count / 2 - 1] } else { [0, count - 1] }
}

impl Number {
    pub fn real(self) -> f64 {
        match self {
            Self::Whole(value) => value as f64,
            Self::Real(value) => value,
        }
    }

    pub fn whole(self) -> Option<i128> {
        match self {
            Self::Whole(value) => Some(value),
            Self::Real(value) => (value.fract() == 0.0).then_some(value as i128),
        }
    }

    /// Encodes the number. A float is rounded, and an integer is cut to the type's width.
    #[inline]
    pub fn bits(self, scalar: Scalar) -> u64 {
        match scalar {
            Scalar::F16 => f16::from_f64(self.real()).to_bits().into(),
            Scalar::F32 => (self.real() as f32).to_bits().into(),
            Scalar::F64 => self.real().to_bits(),
            _ => self.whole().unwrap_or(0) as u64 & u64::MAX >> (64 - 8 * scalar.bytes()),
        }
    }

    pub fn fit(self, scalar: Scalar) -> Result<u64, String> {
        let ([least, most], bits) = (range(scalar), self.bits(scalar));
        let fits = match scalar.is_float() {
            true => Self::from_bits(bits, scalar).real().is_finite() == self.real().is_finite(),
            false => self.whole().is_some_and(|value| (least..=most).contains(&value)),
        };
        if fits { Ok(bits) } else { Err(format!("{self} is no {}", scalar.name())) }
    }

    #[inline]
    pub fn from_bits(bits: u64, scalar: Scalar) -> Self {
        let unused = 64 - 8 * scalar.bytes();
        match scalar {
            Scalar::F16 => Self::Real(f16::from_bits(bits as u16).into()),
            Scalar::F32 => Self::Real(f32::from_bits(bits as u32).into()),
            Scalar::F64 => Self::Real(f64::from_bits(bits)),
            _ if scalar.is_signed() => Self::Whole((((bits << unused) as i64) >> unused).into()),
            _ => Self::Whole(bits.into()),
        }
    }

    /// Prints the number with no more digits than the type has.
    pub fn shown(self, scalar: Scalar) -> String {
        if matches!(scalar, Scalar::F16 | Scalar::F32) { format!("{:?}", self.real() as f32) } else { self.to_string() }
    }

    #[inline]
    pub fn store(self, scalar: Scalar, bytes: &mut [u8]) {
        let width = scalar.bytes() as usize;
        bytes[..width].copy_from_slice(&self.bits(scalar).to_le_bytes()[..width]);
    }
}

#[cfg(test)]
mod tests {
    use super::{Number::*, *};

    #[test]
    fn a_number_fits_a_type_or_is_refused() {
        assert_eq!(Whole(-2).fit(Scalar::I16), Ok(0xFFFE));
        assert_eq!(Number::from_bits(0xFFFE, Scalar::I16), Whole(-2));
        assert_eq!([Whole(3).fit(Scalar::F16), Real(1e6).fit(Scalar::U32)], [Ok(0x4200), Ok(1_000_000)]);
        assert_eq!(Whole(u64::MAX.into()).fit(Scalar::U64), Ok(u64::MAX));
        let misfits = [(Whole(-1), Scalar::U32), (Whole(1 << 31), Scalar::I32), (Real(0.5), Scalar::I64)];
        for (number, scalar) in misfits.into_iter().chain([(Real(7e4), Scalar::F16), (Real(f64::NAN), Scalar::U32)]) {
            assert!(number.fit(scalar).is_err(), "{number} as {scalar:?}");
        }
    }
}

//! The sizes and the types of a case of `linear`.

use crate::{
    catalog::{common::*, ml::cases},
    record::{Params, TYPE_AXIS},
};

/// In int4, this many weights along k share a scale.
pub const GROUP: u64 = 128;

/// The rounding of a right sum grows with k. Beyond this it would hide a good part of the terms.
const LONGEST_SUM: u64 = 1 << 20;

/// A value of the axis `type`. `Case::element` does not know int4, so ask this. The reference's shader has this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    F16,
    Bf16,
    /// x and w are E4M3, each with one scale of f32, and y is bf16.
    Fp8,
    /// A byte of w has two weights, the low nibble first, each worth its nibble less 8. x, y and the scales are f16.
    Int4,
}

impl Format {
    pub fn of(params: &Params) -> Self {
        params[TYPE_AXIS].plain().parse().expect("the axis takes only these types")
    }

    /// The element types of x, w and y.
    pub fn elements(self) -> [Element; 3] {
        use Element::{Bf16, F16, Fp8, U8};
        match self {
            Self::F16 => [F16; 3],
            Self::Bf16 => [Bf16; 3],
            Self::Fp8 => [Fp8, Fp8, Bf16],
            Self::Int4 => [F16, U8, F16],
        }
    }
}

/// `x` is `[m, k]`, `w` is `[n, k]` and `y` is `[m, n]`. Each side is below 2^31.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub m: u64,
    pub n: u64,
    pub k: u64,
    pub format: Format,
}

impl Shape {
    pub fn of(case: &Case) -> Self {
        Self { m: case.count("m"), n: case.n(), k: case.count("k"), format: Format::of(&case.params) }
    }

    /// Skips a shape that has no problem. No variant is asked to plan such a one.
    pub fn admitted(self) -> Result<Self> {
        let Self { m, n, k, format } = self;
        if format == Format::Int4 && !k.is_multiple_of(GROUP) {
            return Err(Error::Unsupported(format!(
                "int4 has a scale for each {GROUP} weights, so k has to be a multiple of {GROUP}"
            )));
        }
        if k > LONGEST_SUM {
            return Err(Error::Unsupported(format!("a longer sum cannot be checked: the limit is k = {LONGEST_SUM}")));
        }
        [("x", [m, k]), ("w", [n, k]), ("y", [m, n])].iter().try_for_each(|(name, sides)| cases::admit(name, sides))?;
        Ok(self)
    }
}

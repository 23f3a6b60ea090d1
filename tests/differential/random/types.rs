//! The types of a random program, and the ways into a value of each.

use std::{fmt, ops::Range};

use super::Generator;
use crate::numbers::{Bool, F32, I32, Scalar, Type, U32};

pub const RECORD: &str = "struct Record { bits: vec3u, count: i32, weights: vec2f, row: array<i32, 3> }";
/// The size of a `vec4u` and a `Record` together.
pub const RESULT_BYTES: usize = 64;
/// The offset of `weights` among those.
pub const FLOAT_WORDS: Range<usize> = 8..10;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Plain(Type),
    /// Three of a scalar or vector.
    Array(Type),
    Record,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(ty) => write!(f, "{ty}"),
            Self::Array(ty) => write!(f, "array<{ty}, 3>"),
            Self::Record => f.write_str("Record"),
        }
    }
}

impl From<Scalar> for Kind {
    fn from(scalar: Scalar) -> Self {
        Self::Plain(scalar.into())
    }
}

impl Kind {
    pub const INPUT: Self = Self::Plain(Type { scalar: I32, columns: 1, rows: 4 });

    /// What a constructor takes, in order, each with the text that reaches it.
    pub fn parts(self) -> Vec<(String, Self)> {
        let indexed = |count, part: Type| (0..count).map(|index| (format!("[{index}]"), Self::Plain(part))).collect();
        match self {
            Self::Plain(ty) if ty.lanes() == 1 => Vec::new(),
            Self::Plain(ty) if ty.columns == 1 => indexed(ty.rows, ty.scalar.into()),
            Self::Plain(ty) => indexed(ty.columns, ty.scalar.vector(ty.rows)),
            Self::Array(element) => indexed(3, element),
            Self::Record => vec![
                (".bits".into(), Self::Plain(U32.vector(3))),
                (".count".into(), I32.into()),
                (".weights".into(), Self::Plain(F32.vector(2))),
                (".row".into(), Self::Array(I32.into())),
            ],
        }
    }

    pub fn contains(self, wanted: Self) -> bool {
        self == wanted || self.parts().iter().any(|(_, part)| part.contains(wanted))
    }

    /// A `u32` that depends on every scalar of the value.
    pub fn digest(self, value: &str) -> String {
        match self {
            Self::Plain(ty) if ty.columns == 1 => {
                let words = format!("{}({}({value}))", ty.of(U32), ty.of(I32));
                let weights = ["3u", "5u", "7u", "11u"][..ty.rows].join(", ");
                if ty.rows == 1 { words } else { format!("dot({words}, {}({weights}))", ty.of(U32)) }
            }
            _ => {
                let parts = self.parts().into_iter().map(|(access, part)| part.digest(&format!("{value}{access}")));
                parts.reduce(|sum, part| format!("({sum} * 31u + {part})")).unwrap()
            }
        }
    }
}

impl Generator {
    pub(super) fn kind(&mut self) -> Kind {
        let scalar = self.pick(&[I32, I32, I32, U32, U32, U32, F32, Bool]);
        match self.below(12) {
            0 => Kind::Record,
            1 => Kind::Array(scalar.vector(1 + self.below(2))),
            2 => Kind::Plain(F32.matrix(2 + self.below(2), 2 + self.below(2))),
            3..=6 => Kind::Plain(scalar.vector(2 + self.below(3))),
            _ => scalar.into(),
        }
    }

    /// The way from a value of kind `outer` to one of its parts that is `wanted`.
    pub(super) fn path(&mut self, outer: Kind, wanted: Kind) -> String {
        if outer == wanted {
            return String::new();
        }
        let parts: Vec<_> = outer.parts().into_iter().filter(|(_, part)| part.contains(wanted)).collect();
        let (mut access, part) = self.pick(&parts);
        if outer != Kind::Record && self.below(3) == 0 {
            access = format!("[{} % {}u]", self.leaf(U32.into()), parts.len());
        }
        access + &self.path(part, wanted)
    }
}

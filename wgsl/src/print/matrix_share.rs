//! Which elements of a cooperative matrix a lane holds, and the type that holds them.
//!
//! That type is a struct of the registers that the instruction takes: sums as `f32`, and factors two to a `u32`.

use naga::{CooperativeRole as Role, Scalar};

use super::{text::braces, unit::Unit};
use crate::dialect::MatrixUnits;

/// A GPU with no matrix units comes to the last branch, and the compiler says what it lacks.
const AMD_LAYOUTS: &str = "#if defined(__GFX9__)
constexpr u32 coop_factors = 4, coop_sums = 4, coop_rows_by_group = 4, coop_rows_by_sum = 1;
#elif defined(__GFX12__)
constexpr u32 coop_factors = 8, coop_sums = 8, coop_rows_by_group = 8, coop_rows_by_sum = 1;
#else
constexpr u32 coop_factors = 16, coop_sums = 8, coop_rows_by_group = 1, coop_rows_by_sum = 2;
#endif
";

/// The elements of a matrix that one lane holds, as expressions of C.
pub struct Share {
    pub elements: &'static str,
    pub registers: &'static str,
    /// The row and the column of the first, in terms of `lane`.
    pub first: [&'static str; 2],
    /// The rows and the columns from the first to element `e`.
    pub offset: [&'static str; 2],
}

pub fn units(unit: &Unit) -> MatrixUnits {
    unit.dialect.matrix_units().expect("the passes leave cooperative matrices only where there are matrix units")
}

/// The layout of `mma.m16n8k16`: four squares of 8 × 8, of each of which a lane holds two neighbours.
fn on_nvidia(role: Role) -> Share {
    let (first, offset) = match role {
        Role::A | Role::C => (["lane / 4", "lane % 4 * 2"], ["e / 2 % 2 * 8", "e / 4 * 8 + e % 2"]),
        Role::B => (["lane % 4 * 2", "lane / 4"], ["e / 2 % 2 * 8 + e % 2", "e / 4 * 8"]),
    };
    Share { elements: "8", registers: if role == Role::C { "8" } else { "4" }, first, offset }
}

/// Lane l holds a part of row l % 16 of A, and of column l % 16 of B and of the sums. Its *group* is l / 16.
///
/// | | lanes | a group's part of the depth | the row of its sum e |
/// |---|---|---|---|
/// | CDNA's MFMA | 64 | a quarter | 4 × group + e |
/// | RDNA3's WMMA | 32 | all, so both groups hold the same | group + 2 × e |
/// | RDNA4's WMMA | 32 | a half | 8 × group + e |
///
/// The order of the depth does not matter as long as A and B agree on it, so a lane's part is always one run.
fn on_amd(unit: &Unit, role: Role) -> Share {
    unit.define("the layouts of AMD's matrices".into(), |_| AMD_LAYOUTS.into());
    let (line, depth) = ("lane % 16", "lane / 16 * coop_factors % 16");
    let factor = |first, offset| Share { elements: "coop_factors", registers: "coop_factors / 2", first, offset };
    match role {
        Role::A => factor([line, depth], ["0", "e"]),
        Role::B => factor([depth, line], ["e", "0"]),
        Role::C => Share {
            elements: "coop_sums",
            registers: "coop_sums",
            first: ["lane / 16 * coop_rows_by_group", line],
            offset: ["e * coop_rows_by_sum", "0"],
        },
    }
}

pub fn share(unit: &Unit, role: Role) -> Share {
    match units(unit) {
        MatrixUnits::Nvidia => on_nvidia(role),
        MatrixUnits::Amd => on_amd(unit, role),
    }
}

pub fn element(role: Role) -> Scalar {
    if role == Role::C { Scalar::F32 } else { Scalar::F16 }
}

/// A loop of `e` up to `end`, which has to be unrolled for the matrix to stay in registers.
pub fn unrolled(end: &str, step: u32, body: &str) -> String {
    format!("#pragma unroll\n{}", braces(&format!("for (u32 e = 0; e < {end}; e += {step})"), body))
}

pub fn type_name(unit: &Unit, role: Role) -> String {
    unit.define(format!("coop_{role:?}").to_lowercase(), |name| {
        let register = unit.scalar(if role == Role::C { Scalar::F32 } else { Scalar::U32 });
        format!("typedef struct {{ {register} at[{}]; }} {name};\n", share(unit, role).registers)
    })
}

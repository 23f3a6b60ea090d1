//! Cooperative matrices on AMD's GPUs. One source serves them all, and the preprocessor chooses the instruction.
//!
//! Lane l holds a part of row l % 16 of A, and of column l % 16 of B and of the sums. Its *group* is l / 16.
//!
//! | | lanes | a group's part of the depth | the row of its sum e |
//! |---|---|---|---|
//! | CDNA's MFMA | 64 | a quarter | 4 × group + e |
//! | RDNA3's WMMA | 32 | all, so both groups hold the same | group + 2 × e |
//! | RDNA4's WMMA | 32 | a half | 8 × group + e |
//!
//! The order of the depth does not matter as long as A and B agree on it, so a lane's part is always one run.

use naga::{BinaryOperator, CooperativeRole as Role, Scalar};

use super::{Share, transfer::Transfer};
use crate::print::{scalars, unit::Unit};

/// A GPU with no matrix units comes to the last branch, and the compiler says what it lacks.
const LAYOUTS: &str = "#if defined(__GFX9__)
constexpr u32 coop_factors = 4, coop_sums = 4, coop_rows_by_group = 4, coop_rows_by_sum = 1;
#elif defined(__GFX12__)
constexpr u32 coop_factors = 8, coop_sums = 8, coop_rows_by_group = 8, coop_rows_by_sum = 1;
#else
constexpr u32 coop_factors = 16, coop_sums = 8, coop_rows_by_group = 1, coop_rows_by_sum = 2;
#endif
";

pub const MULTIPLY_ADD: &str = "typedef _Float16 Factors __attribute__((vector_size(sizeof a)));
typedef f32 Sums __attribute__((vector_size(sizeof c)));
const Factors row = __builtin_bit_cast(Factors, a), column = __builtin_bit_cast(Factors, b);
Sums sums = __builtin_bit_cast(Sums, c);
#if defined(__GFX9__)
sums = __builtin_amdgcn_mfma_f32_16x16x16f16(row, column, sums, 0, 0, 0);
#elif defined(__GFX12__)
sums = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(row, column, sums);
#else
sums = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(row, column, sums);
#endif
return __builtin_bit_cast(coop_c, sums);";

pub fn share(unit: &Unit, role: Role) -> Share {
    unit.define("the layouts of AMD's matrices".into(), |_| LAYOUTS.into());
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

/// Two lanes may hold the same element of a factor. Both store it, and neither may do so before the other has loaded
/// what was there. The barrier binds only the compiler, and is no instruction.
pub fn store(it: &Transfer) -> String {
    let barrier = if it.role == Role::C { "" } else { "__builtin_amdgcn_wave_barrier();" };
    format!("{barrier}\n{}", it.store_elements())
}

/// A statement that replaces the two f16 in the `u32` `a` by the results of an operator on them and those in `b`.
pub fn update_pair(unit: &Unit, op: BinaryOperator, a: &str, b: &str) -> String {
    let [low, high] = [0, 16].map(|shift| {
        let [a, b] = [a, b].map(|pair| scalars::convert(unit, Scalar::F16, Scalar::F32, &format!("{pair} >> {shift}")));
        scalars::convert(unit, Scalar::F32, Scalar::F16, &scalars::binary(unit, op, Scalar::F32, &a, &b))
    });
    format!("{a} = (u32){high} << 16 | {low};")
}

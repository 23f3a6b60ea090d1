//! Cooperative matrices on AMD's GPUs. One source serves them all, and the preprocessor chooses the instruction.

use naga::{BinaryOperator, CooperativeRole as Role, Scalar};

use super::transfer::Transfer;
use crate::print::{scalars, text::braces, unit::Unit};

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

const HIDE_START: &str = "#ifdef __AMDGCN__\nasm volatile(\"\" : \"+v\"(first));\n#endif";

/// With a bound, a matrix that lies inside it is loaded with no test of an element. The other case hides its start from
/// the compiler, which would otherwise keep each element's address and test in registers all through a loop.
pub fn load(it: &Transfer) -> String {
    let Some(is_inside) = it.is_inside() else { return it.load_elements() };
    let whole = braces(&format!("if ({is_inside})"), &Transfer { is_bounded: false, ..*it }.load_elements());
    whole + &braces(" else", &format!("{HIDE_START}\n{}", it.load_elements()))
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

//! Arithmetic for which NVIDIA's GPUs have an instruction that neither CUDA C without its headers nor OpenCL C gives.

use itertools::Itertools;
use naga::{BinaryOperator, MathFunction as M, Scalar};

use super::{text::call, types, unit::Unit};
use crate::ir::Type;

pub fn instruction(op: BinaryOperator) -> &'static str {
    match op {
        BinaryOperator::Add => "add",
        BinaryOperator::Subtract => "sub",
        BinaryOperator::Multiply => "mul",
        _ => unreachable!("{op:?} of f16 has been widened"),
    }
}

/// Without `.rn`, a product and a sum may be fused, as WGSL allows.
fn rounding(instruction: &str) -> &'static str {
    if instruction == "fma" { ".rn" } else { "" }
}

pub fn half(unit: &Unit, name: &str, operands: &[&str]) -> String {
    unit.call_on(name, Scalar::F16, operands, || {
        let (third, input) = if operands.len() == 3 { (", %3", r#", "h"(c)"#) } else { ("", "") };
        let rounding = rounding(name);
        format!(r#"f16 d; asm("{name}{rounding}.f16 %0, %1, %2{third};" : "=h"(d) : "h"(a), "h"(b){input}); return d;"#)
    })
}

/// An instruction on two lanes of f16 at once. `lanes` has both lanes of each operand in turn.
pub fn halves(unit: &Unit, name: &str, lanes: &[String]) -> String {
    let pair = types::name(unit, &Type::Vector(2, Scalar::F16));
    let operands = &["a", "b", "c"][..lanes.len() / 2];
    let body = || {
        let pack = |(at, it)| format!("mov.b32 {it}, {{%{}, %{}}};", 2 * at + 2, 2 * at + 3);
        let registers = operands.join(", ");
        let packing = operands.iter().enumerate().map(pack).join(" ");
        let inputs = operands.iter().map(|it| format!(r#""h"({it}0), "h"({it}1)"#)).join(", ");
        format!(
            r#"{pair} d;
asm("{{ .reg .b32 {registers}; {packing} {name}{}.f16x2 a, {registers}; mov.b32 {{%0, %1}}, a; }}"
    : "=h"(d.x), "=h"(d.y) : {inputs});
return d;"#,
            rounding(name)
        )
    };
    let parameters = operands.iter().map(|it| format!("f16 {it}0, f16 {it}1")).join(", ");
    call(&unit.function(&format!("{pair} {name}_{pair}({parameters})"), body), lanes)
}

pub fn half_word(unit: &Unit, which: usize, word: &str) -> String {
    let ((name, halves), ty) = ([("low", "%0, other"), ("high", "other, %0")][which], unit.scalar(Scalar::U16));
    let body =
        || format!(r#"{ty} d; asm("{{ .reg .b16 other; mov.b32 {{{halves}}}, %1; }}" : "=h"(d) : "r"(a)); return d;"#);
    call(&unit.function(&format!("{ty} {name}_half(u32 a)"), body), &[word])
}

/// A function of f32 on the special function units, as NVIDIA's Vulkan driver has it.
///
/// | | the CUDA C Programming Guide's error | WGSL's bound |
/// |---|---|---|
/// | `sin`, `cos` | 2^-21.19 within ±π | 2^-11 within ±π |
/// | `exp` | 2 + 1.173·abs(x) ULP | 3 + 2·abs(x) ULP |
/// | `exp2` | 2 ULP | 3 + 2·abs(x) ULP |
/// | `inverseSqrt` | 2 ULP | 2 ULP |
///
/// WGSL lets subnormal operands and results be flushed, which saves scaling them.
pub fn special(unit: &Unit, function: M, x: &str) -> Option<String> {
    let name = match function {
        M::Exp => return special(unit, M::Exp2, &format!("({x} * {:?}f)", std::f32::consts::LOG2_E)),
        M::Exp2 => "ex2",
        M::Sin => "sin",
        M::Cos => "cos",
        M::InverseSqrt => "rsqrt",
        _ => return None,
    };
    let body = || format!(r#"f32 b; asm("{name}.approx.ftz.f32 %0, %1;" : "=f"(b) : "f"(a)); return b;"#);
    Some(unit.call_on(name, Scalar::F32, &[x], body))
}

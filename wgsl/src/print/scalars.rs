//! Conversions between scalars, by value and by bits, and operators on them, with the results that WGSL defines.

use naga::{BinaryOperator as B, Literal, Scalar, ScalarKind, UnaryOperator, back::binary_operation_str};

use super::{ptx, text::call, types, unit::Unit};
use crate::ir::unsigned;

/// The unsigned type that holds a scalar's bits, and that C does not promote to `int`.
pub fn word(scalar: Scalar) -> Scalar {
    if scalar.width == 8 { Scalar::U64 } else { Scalar::U32 }
}

/// Which of a dialect's pair of names serves this type.
pub fn for_width(names: [&'static str; 2], scalar: Scalar) -> &'static str {
    names[usize::from(scalar.width == 8)]
}

pub fn cast(unit: &Unit, to: Scalar, operand: &str) -> String {
    format!("(({}){operand})", unit.scalar(to))
}

/// Gives a result its own type again, where C has promoted it to `int`.
pub fn exact(unit: &Unit, scalar: Scalar, result: String) -> String {
    if scalar.width == 2 { cast(unit, scalar, &result) } else { result }
}

/// The least and the greatest integer that both types hold. naga's table is wrong for f16 and i16.
fn common_range(float: Scalar, integer: Scalar) -> [f64; 2] {
    let (digits, greatest) = match float {
        Scalar::F16 => (11, 65504.0),
        Scalar::F32 => (f32::MANTISSA_DIGITS, f32::MAX.into()),
        _ => (f64::MANTISSA_DIGITS, f64::MAX),
    };
    let is_signed = integer.kind == ScalarKind::Sint;
    let bits = 8 * u32::from(integer.width) - u32::from(is_signed);
    let [end, gap] = [bits, bits.saturating_sub(digits)].map(|power| (1_u128 << power) as f64);
    [if is_signed { -end.min(greatest) } else { 0.0 }, (end - gap).min(greatest)]
}

/// The body of a conversion that clamps to the integers that the float can hold. C's is undefined out of range.
fn saturate(unit: &Unit, from: Scalar, to: Scalar) -> String {
    let wide = if from == Scalar::F16 { Scalar::F32 } else { from };
    let spell =
        |end: f64| types::literal(unit, if wide == Scalar::F32 { Literal::F32(end as f32) } else { Literal::F64(end) });
    let (a, [least, most]) = (convert(unit, from, wide, "a"), common_range(from, to).map(spell));
    let [min, max] = ["fmin", "fmax"].map(|name| unit.dialect.math_function(name, wide));
    format!("return ({}){min}({max}({a}, {least}), {most});", unit.scalar(to))
}

pub fn convert(unit: &Unit, from: Scalar, to: Scalar, operand: &str) -> String {
    let by_function = |body: &dyn Fn() -> String| {
        let (from, to) = (unit.scalar(from), unit.scalar(to));
        call(&unit.function(&format!("{to} {to}_of_{from}({from} a)"), body), &[operand])
    };
    match (from.kind, to.kind) {
        _ if from == to => operand.to_owned(),
        (ScalarKind::Float, ScalarKind::Sint | ScalarKind::Uint) => by_function(&|| saturate(unit, from, to)),
        _ if (from, to) == (Scalar::F16, Scalar::F32) => by_function(&|| unit.dialect.widen_f16.into()),
        _ if (from, to) == (Scalar::F32, Scalar::F16) => by_function(&|| unit.dialect.narrow_to_f16.into()),
        _ if from == Scalar::F16 || to == Scalar::F16 => {
            convert(unit, Scalar::F32, to, &convert(unit, from, Scalar::F32, operand))
        }
        (_, ScalarKind::Bool) => format!("({operand} != 0)"),
        _ => cast(unit, to, operand),
    }
}

/// A scalar's bits, in its word. Those above its own are 0.
pub fn bits_of(unit: &Unit, scalar: Scalar, operand: &str) -> String {
    match scalar {
        Scalar::F32 => call(unit.dialect.bits_of_float[0], &[operand]),
        Scalar::F64 => cast(unit, Scalar::U64, &call(unit.dialect.bits_of_float[1], &[operand])),
        Scalar::F16 | Scalar::BOOL => cast(unit, Scalar::U32, operand),
        _ => convert(unit, unsigned(scalar), word(scalar), &convert(unit, scalar, unsigned(scalar), operand)),
    }
}

/// The scalar that has the low bits of a word.
pub fn with_bits(unit: &Unit, scalar: Scalar, bits: &str) -> String {
    match scalar {
        Scalar::F32 | Scalar::F64 => {
            // OpenCL has to enable `double` before its first use, and defining the type does that.
            unit.scalar(scalar);
            call(for_width(unit.dialect.float_of_bits, scalar), &[bits])
        }
        Scalar::F16 => cast(unit, scalar, bits),
        _ => convert(unit, word(scalar), scalar, bits),
    }
}

pub fn unary(unit: &Unit, op: UnaryOperator, scalar: Scalar, operand: &str) -> String {
    match op {
        UnaryOperator::Negate if scalar == Scalar::F16 => exact(unit, scalar, format!("({operand} ^ 0x8000)")),
        UnaryOperator::Negate if scalar.kind == ScalarKind::Float => format!("(-{operand})"),
        UnaryOperator::Negate => binary(unit, B::Subtract, scalar, &types::number(unit, 0, scalar), operand),
        UnaryOperator::LogicalNot => format!("(!{operand})"),
        UnaryOperator::BitwiseNot => exact(unit, scalar, format!("(~{operand})")),
    }
}

/// An operator on f16 must be one that PTX has.
pub fn binary(unit: &Unit, op: B, scalar: Scalar, left: &str, right: &str) -> String {
    let symbol = match (op, scalar) {
        // On bools, `&` and `|` would give an `int`.
        (B::And, Scalar::BOOL) => "&&",
        (B::InclusiveOr, Scalar::BOOL) => "||",
        _ => binary_operation_str(op),
    };
    let is_float = scalar.kind == ScalarKind::Float;
    // Overflow wraps in WGSL. In C it is undefined, except in an unsigned word.
    let wrapping = |right: &str| {
        let left = convert(unit, scalar, word(scalar), left);
        convert(unit, word(scalar), scalar, &format!("({left} {symbol} {right})"))
    };
    let bits = 8 * u32::from(scalar.width);
    let shift = || match right.strip_suffix('u').and_then(|digits| digits.parse::<u32>().ok()) {
        Some(count) => format!("{}u", count % bits),
        None => format!("({right} & {}u)", bits - 1),
    };
    match op {
        _ if scalar == Scalar::F16 => ptx::half(unit, ptx::instruction(op), &[left, right]),
        B::Modulo if is_float => unit.call_on("remainder", scalar, &[left, right], || {
            format!("return a - b * {}(a / b);", unit.dialect.math_function("trunc", scalar))
        }),
        B::Add | B::Subtract | B::Multiply if !is_float => wrapping(&convert(unit, scalar, word(scalar), right)),
        B::ShiftLeft => wrapping(&shift()),
        B::ShiftRight => exact(unit, scalar, format!("({left} >> {})", shift())),
        B::Divide | B::Modulo | B::And | B::InclusiveOr | B::ExclusiveOr => {
            exact(unit, scalar, format!("({left} {symbol} {right})"))
        }
        _ => format!("({left} {symbol} {right})"),
    }
}

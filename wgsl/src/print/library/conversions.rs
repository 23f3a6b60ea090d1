//! Conversions between scalars, by value and by bits.

use naga::{Literal, Scalar, ScalarKind};

use crate::{
    ir::unsigned,
    print::{literals::literal, text::call, unit::Unit},
};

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
        |end: f64| literal(unit, if wide == Scalar::F32 { Literal::F32(end as f32) } else { Literal::F64(end) });
    let (a, [least, most]) = (convert(unit, from, wide, "a"), common_range(from, to).map(spell));
    let [min, max] = ["fmin", "fmax"].map(|name| unit.dialect.math_function(name, wide));
    format!("return ({}){min}({max}({a}, {least}), {most});", unit.scalar(to))
}

pub fn convert(unit: &Unit, from: Scalar, to: Scalar, operand: &str) -> String {
    let by_function = |body: &dyn Fn() -> String| {
        let (from, to) = (unit.scalar(from), unit.scalar(to));
        call(&unit.function(&to, format!("{to}_of_{from}"), &format!("{from} a"), body), &[operand])
    };
    match (from.kind, to.kind) {
        _ if from == to => operand.to_owned(),
        (ScalarKind::Float, ScalarKind::Sint | ScalarKind::Uint) => by_function(&|| saturate(unit, from, to)),
        _ if (from, to) == (Scalar::F16, Scalar::F32) => by_function(&|| unit.dialect.half.widen.into()),
        _ if (from, to) == (Scalar::F32, Scalar::F16) => by_function(&|| unit.dialect.half.narrow.into()),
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
        Scalar::F32 => call(unit.dialect.bits.of_float[0], &[operand]),
        Scalar::F64 => cast(unit, Scalar::U64, &call(unit.dialect.bits.of_float[1], &[operand])),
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
            call(for_width(unit.dialect.bits.as_float, scalar), &[bits])
        }
        Scalar::F16 => cast(unit, scalar, bits),
        _ => convert(unit, word(scalar), scalar, bits),
    }
}

//! WGSL's built-in functions on scalars. The targets' own functions of floats are all within WGSL's accuracy.

use naga::{BinaryOperator as B, MathFunction as M, Scalar, ScalarKind, UnaryOperator};

use super::{
    ptx,
    scalars::{binary, bits_of, convert, for_width, unary, word},
    text::call,
    types::number,
    unit::Unit,
};

pub fn math(unit: &Unit, function: M, scalar: Scalar, x: &[&str]) -> String {
    if scalar.kind == ScalarKind::Float { float(unit, function, scalar, x) } else { integer(unit, function, scalar, x) }
}

/// On f16 the function must be `fma`, for a target that has PTX.
fn float(unit: &Unit, function: M, scalar: Scalar, x: &[&str]) -> String {
    if scalar == Scalar::F16 {
        return ptx::half(unit, "fma", x);
    }
    if scalar == Scalar::F32
        && unit.dialect.has_ptx
        && let Some(approximate) = ptx::special(unit, function, x[0])
    {
        return approximate;
    }
    let libm = |name: &str, operands: &[&str]| call(&unit.dialect.math_function(name, scalar), operands);
    let formula = |name, body: String| unit.call_on(name, scalar, x, || body);
    let clamp = |a: &str, least: &str, most: &str| libm("fmin", &[&libm("fmax", &[a, least]), most]);
    let saturate = |a: &str| clamp(a, &number(unit, 0, scalar), &number(unit, 1, scalar));
    let scaled = |factor: f64| format!("({} * {factor:?}{})", x[0], if scalar == Scalar::F32 { "f" } else { "" });
    match function {
        M::Abs => libm("fabs", x),
        M::Min => libm("fmin", x),
        M::Max => libm("fmax", x),
        M::Round => libm("rint", x),
        M::InverseSqrt => libm("rsqrt", x),
        M::Clamp => clamp(x[0], x[1], x[2]),
        M::Saturate => saturate(x[0]),
        M::Radians => scaled(1_f64.to_radians()),
        M::Degrees => scaled(1_f64.to_degrees()),
        M::Fract => formula("fract", format!("return a - {};", libm("floor", &["a"]))),
        M::Sign => formula("sign", "return (a > 0) - (a < 0);".into()),
        M::Step => formula("step", "return a <= b;".into()),
        M::Mix => formula("mix", "return a * (1 - c) + b * c;".into()),
        M::SmoothStep => {
            formula("smoothstep", format!("c = {};\nreturn c * c * (3 - 2 * c);", saturate("(c - a) / (b - a)")))
        }
        M::QuantizeToF16 => convert(unit, Scalar::F16, scalar, &convert(unit, scalar, Scalar::F16, x[0])),
        // The rest have the same names in C: the trigonometric and exponential functions, roundings, `fma` and `sqrt`.
        _ => libm(&format!("{function:?}").to_lowercase(), x),
    }
}

pub fn frexp(unit: &Unit, scalar: Scalar, result: Scalar, x: &str) -> String {
    let (name, ty) = (if result == scalar { "fraction" } else { "exponent" }, unit.scalar(scalar));
    let frexp = unit.dialect.math_function("frexp", scalar);
    let body = || format!("int exponent;\nconst {ty} fraction = {frexp}(a, &exponent);\nreturn {name};");
    call(&unit.function(&format!("{} {name}_{ty}({ty} a)", unit.scalar(result)), body), &[x])
}

fn reversed(unit: &Unit, word: Scalar, operand: &str) -> String {
    if let Some(names) = unit.dialect.reverse_bits {
        return call(for_width(names, word), &[operand]);
    }
    unit.call_on("reversed", word, &[operand], || {
        let (ty, half) = (unit.scalar(word), 4 * word.width);
        format!(
            "{ty} mask = ~({ty})0;\n\
             for (u32 span = {half}u; span > 0u; span /= 2u) {{\n    \
                 mask ^= mask << span;\n    \
                 a = ((a >> span) & mask) | ((a << span) & ~mask);\n\
             }}\n\
             return a;"
        )
    })
}

/// `extractBits` and `insertBits`, whose offset and count are cut to the type's width.
fn bit_field(unit: &Unit, function: M, scalar: Scalar, x: &[&str]) -> String {
    let (ty, bits, word) = (unit.scalar(scalar), 8 * scalar.width, unit.scalar(word(scalar)));
    let (name, values, rest) = if function == M::ExtractBits {
        let field = format!("({ty})(({word})a << ({bits}u - offset - count)) >> ({bits}u - count)");
        ("extract_bits", format!("{ty} a"), format!("return count == 0u ? 0 : {field};"))
    } else {
        let rest = format!(
            "if (count == 0u) return a;\n\
             const {word} mask = ((({word})2 << (count - 1u)) - 1u) << offset;\n\
             return ({ty})((({word})a & ~mask) | ((({word})b << offset) & mask));"
        );
        ("insert_bits", format!("{ty} a, {ty} b"), rest)
    };
    let body = || format!("offset = min(offset, {bits}u);\ncount = min(count, {bits}u - offset);\n{rest}");
    call(&unit.function(&format!("{ty} {name}_{ty}({values}, u32 offset, u32 count)"), body), x)
}

fn integer(unit: &Unit, function: M, scalar: Scalar, x: &[&str]) -> String {
    let dialect = unit.dialect;
    let is_signed = scalar.kind == ScalarKind::Sint;
    let bits = 8 * scalar.width;
    let formula = |name, result: String| unit.call_on(name, scalar, x, || format!("return {result};"));
    let of = |function, operand: &str| math(unit, function, scalar, &[operand]);
    let count = |names| call(for_width(names, scalar), &[bits_of(unit, scalar, "a")]);
    // The bits of the word that lie above the type's own.
    let spare = 8 * word(scalar).width - bits;
    let not_a = || unary(unit, UnaryOperator::BitwiseNot, scalar, "a");
    match function {
        M::Abs if !is_signed => x[0].to_owned(),
        M::Abs => formula("abs", format!("a < 0 ? {} : a", unary(unit, UnaryOperator::Negate, scalar, "a"))),
        M::Sign => formula("sign", "(a > 0) - (a < 0)".into()),
        M::Min => formula("min", "a < b ? a : b".into()),
        M::Max => formula("max", "a < b ? b : a".into()),
        M::Clamp => math(unit, M::Min, scalar, &[&math(unit, M::Max, scalar, &x[..2]), x[2]]),
        M::CountOneBits => formula("ones", count(dialect.count_ones)),
        M::CountLeadingZeros => formula("leading_zeros", format!("{} - {spare}", count(dialect.leading_zeros))),
        M::CountTrailingZeros => {
            let below = binary(unit, B::Subtract, scalar, "a", &number(unit, 1, scalar));
            formula("trailing_zeros", of(M::CountOneBits, &binary(unit, B::And, scalar, &not_a(), &below)))
        }
        M::FirstTrailingBit => {
            formula("first_trailing_bit", format!("a == 0 ? {} : {}", not_a(), of(M::CountTrailingZeros, "a")))
        }
        M::FirstLeadingBit => {
            let magnitude = if is_signed { format!("(a < 0 ? {} : a)", not_a()) } else { "a".into() };
            formula("first_leading_bit", format!("{} - {}", bits - 1, of(M::CountLeadingZeros, &magnitude)))
        }
        M::ReverseBits => {
            formula("reverse_bits", format!("{} >> {spare}", reversed(unit, word(scalar), &bits_of(unit, scalar, "a"))))
        }
        M::ExtractBits | M::InsertBits => bit_field(unit, function, scalar, x),
        _ => unreachable!("{function:?} takes no integer scalar"),
    }
}

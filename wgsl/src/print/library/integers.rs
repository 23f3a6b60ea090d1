//! WGSL's built-in functions on integer scalars.

use naga::{BinaryOperator as B, MathFunction as M, Scalar, ScalarKind, UnaryOperator};

use super::{
    conversions::{bits_of, for_width, word},
    operators::{binary, unary},
};
use crate::print::{literals::number, text::call, unit::Unit};

fn reversed(unit: &Unit, word: Scalar, operand: &str) -> String {
    if let Some(names) = unit.dialect.bits.reversed {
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
    call(&unit.function(&ty, format!("{name}_{ty}"), &format!("{values}, u32 offset, u32 count"), body), x)
}

pub fn math(unit: &Unit, function: M, scalar: Scalar, x: &[&str]) -> String {
    let (names, is_signed, bits) = (unit.dialect.bits, scalar.kind == ScalarKind::Sint, 8 * scalar.width);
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
        M::CountOneBits => formula("ones", count(names.ones)),
        M::CountLeadingZeros => formula("leading_zeros", format!("{} - {spare}", count(names.leading_zeros))),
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

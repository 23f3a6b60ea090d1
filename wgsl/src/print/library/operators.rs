//! Operators on scalars, with the results that WGSL defines.

use naga::{BinaryOperator as B, Scalar, ScalarKind, UnaryOperator};

use super::{
    conversions::{convert, exact, word},
    ptx,
};
use crate::print::{literals::number, unit::Unit};

fn symbol(op: B, scalar: Scalar) -> &'static str {
    match op {
        // On bools, `&` and `|` would give an `int`.
        B::And if scalar == Scalar::BOOL => "&&",
        B::InclusiveOr if scalar == Scalar::BOOL => "||",
        B::Add => "+",
        B::Subtract => "-",
        B::Multiply => "*",
        B::Divide => "/",
        B::Modulo => "%",
        B::Equal => "==",
        B::NotEqual => "!=",
        B::Less => "<",
        B::LessEqual => "<=",
        B::Greater => ">",
        B::GreaterEqual => ">=",
        B::And => "&",
        B::ExclusiveOr => "^",
        B::InclusiveOr => "|",
        B::LogicalAnd => "&&",
        B::LogicalOr => "||",
        B::ShiftLeft => "<<",
        B::ShiftRight => ">>",
    }
}

pub fn unary(unit: &Unit, op: UnaryOperator, scalar: Scalar, operand: &str) -> String {
    match op {
        UnaryOperator::Negate if scalar == Scalar::F16 => exact(unit, scalar, format!("({operand} ^ 0x8000)")),
        UnaryOperator::Negate if scalar.kind == ScalarKind::Float => format!("(-{operand})"),
        UnaryOperator::Negate => binary(unit, B::Subtract, scalar, &number(unit, 0, scalar), operand),
        UnaryOperator::LogicalNot => format!("(!{operand})"),
        UnaryOperator::BitwiseNot => exact(unit, scalar, format!("(~{operand})")),
    }
}

/// An operator on f16 must be one that PTX has.
pub fn binary(unit: &Unit, op: B, scalar: Scalar, left: &str, right: &str) -> String {
    let (symbol, is_float) = (symbol(op, scalar), scalar.kind == ScalarKind::Float);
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

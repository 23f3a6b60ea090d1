//! Operators, conversions and built-in functions on one lane, with the results that WGSL defines.

use naga::{BinaryOperator, MathFunction, Scalar, ScalarKind, UnaryOperator};

use super::{Result, scope::Scope, unsupported};
use crate::Checks;

fn symbol(op: BinaryOperator, scalar: Scalar) -> &'static str {
    use BinaryOperator as B;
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

impl Scope<'_> {
    pub(super) fn unary(&self, op: UnaryOperator, scalar: Scalar, operand: &str) -> String {
        match op {
            UnaryOperator::Negate if scalar == Scalar::I32 => format!("((int)(0u - (u32){operand}))"),
            UnaryOperator::Negate => format!("(-{operand})"),
            UnaryOperator::LogicalNot => format!("(!{operand})"),
            UnaryOperator::BitwiseNot => format!("(~{operand})"),
        }
    }

    /// Defines a division that treats a divisor of 0, and an overflow, as a divisor of 1.
    fn checked_division(&self, op: BinaryOperator, scalar: Scalar) -> Result<String> {
        let ty = self.unit.types.scalar(scalar)?;
        let name = format!("{}_{ty}", if op == BinaryOperator::Divide { "quotient" } else { "remainder" });
        let undefined = if scalar == Scalar::I32 { "b == 0 || (a == -2147483647 - 1 && b == -1)" } else { "b == 0u" };
        let (function, symbol) = (self.unit.dialect.function, symbol(op, scalar));
        let text = format!("{function} {ty} {name}({ty} a, {ty} b) {{ return a {symbol} ({undefined} ? 1 : b); }}\n");
        self.unit.types.define(&name, text);
        Ok(name)
    }

    pub(super) fn binary(&self, op: BinaryOperator, scalar: Scalar, left: &str, right: &str) -> Result<String> {
        use BinaryOperator as B;
        let (symbol, signed) = (symbol(op, scalar), scalar == Scalar::I32);
        let float = scalar.kind == ScalarKind::Float;
        Ok(match op {
            // Signed overflow wraps in WGSL, and is undefined in C.
            B::Add | B::Subtract | B::Multiply if signed => format!("((int)((u32){left} {symbol} (u32){right}))"),
            B::ShiftLeft if signed => format!("((int)((u32){left} << ({right} & 31u)))"),
            B::ShiftLeft | B::ShiftRight => format!("({left} {symbol} ({right} & 31u))"),
            B::Modulo if float => return unsupported("`%` on floats"),
            B::Divide | B::Modulo if !float && self.unit.checks == Checks::On => {
                format!("{}({left}, {right})", self.checked_division(op, scalar)?)
            }
            _ => format!("({left} {symbol} {right})"),
        })
    }

    pub(super) fn dot(&self, scalar: Scalar, left: &[String], right: &[String]) -> Result<String> {
        let mut products = left.iter().zip(right).map(|(a, b)| self.binary(BinaryOperator::Multiply, scalar, a, b));
        let first = products.next().unwrap_or_else(|| unsupported("an empty vector"))?;
        products.try_fold(first, |sum, product| self.binary(BinaryOperator::Add, scalar, &sum, &product?))
    }

    pub(super) fn convert(&self, from: Scalar, to: Scalar, operand: &str) -> Result<String> {
        match (from.kind, to.kind) {
            (_, ScalarKind::Bool) => Ok(format!("({operand} != 0)")),
            // WGSL saturates, and a C cast is undefined out of range.
            (ScalarKind::Float, ScalarKind::Sint | ScalarKind::Uint) => {
                unsupported("a float's conversion to an integer")
            }
            _ => Ok(format!("(({}){operand})", self.unit.types.scalar(to)?)),
        }
    }

    pub(super) fn math(&self, function: MathFunction, scalar: Scalar, operands: &[String]) -> Result<String> {
        use MathFunction as M;
        let name = match (function, scalar.kind) {
            (M::Fma, ScalarKind::Float) => "fma",
            (M::Abs, ScalarKind::Float) => "fabs",
            (M::Min, ScalarKind::Float) => "fmin",
            (M::Max, ScalarKind::Float) => "fmax",
            (M::Sqrt, _) => "sqrt",
            (M::Floor, _) => "floor",
            (M::Ceil, _) => "ceil",
            (M::Min, _) => "min",
            (M::Max, _) => "max",
            _ => return unsupported(format!("the built-in function {function:?}")),
        };
        let suffix = if scalar == Scalar::F32 { self.unit.dialect.f32_suffix } else { "" };
        Ok(format!("{name}{suffix}({})", operands.join(", ")))
    }
}

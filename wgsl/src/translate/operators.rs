//! Operators and conversions on one lane, with the results that WGSL defines.

use naga::{BinaryOperator, Literal, Scalar, ScalarKind, UnaryOperator};

use super::{unit::Unit, writer::bare};
use crate::Checks;

pub(super) fn unsigned(scalar: Scalar) -> Scalar {
    Scalar { kind: ScalarKind::Uint, ..scalar }
}

/// The unsigned type that holds an integer's bits, and that C does not promote to `int`.
pub(super) fn word(scalar: Scalar) -> Scalar {
    if scalar.width == 8 { Scalar::U64 } else { Scalar::U32 }
}

pub(super) fn call(name: &str, operands: &[impl AsRef<str>]) -> String {
    format!("{name}({})", operands.iter().map(|operand| bare(operand.as_ref())).collect::<Vec<_>>().join(", "))
}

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

/// PTX's name for an operator on f16, where it has one.
pub(super) fn half_instruction(op: BinaryOperator) -> Option<&'static str> {
    match op {
        BinaryOperator::Add => Some("add"),
        BinaryOperator::Subtract => Some("sub"),
        BinaryOperator::Multiply => Some("mul"),
        _ => None,
    }
}

fn is_comparison(op: BinaryOperator) -> bool {
    use BinaryOperator as B;
    matches!(op, B::Equal | B::NotEqual | B::Less | B::LessEqual | B::Greater | B::GreaterEqual)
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

impl Unit<'_> {
    fn cast(&self, to: Scalar, operand: &str) -> String {
        format!("(({}){operand})", self.scalar(to))
    }

    /// Gives a result its own type again, where C has promoted it to `int`.
    pub fn exact(&self, scalar: Scalar, result: String) -> String {
        if scalar.width == 2 { self.cast(scalar, &result) } else { result }
    }

    /// A call of a helper named `{name}_{scalar}`, whose parameters `a`, `b` and `c` have that type too.
    pub fn on_scalars(&self, name: &str, scalar: Scalar, operands: &[&str], body: impl FnOnce() -> String) -> String {
        let ty = self.scalar(scalar);
        let parameters: Vec<_> = ["a", "b", "c"][..operands.len()].iter().map(|name| format!("{ty} {name}")).collect();
        call(&self.helper(&ty, format!("{name}_{ty}"), &parameters.join(", "), body), operands)
    }

    pub fn unary(&self, op: UnaryOperator, scalar: Scalar, operand: &str) -> String {
        match op {
            UnaryOperator::Negate if scalar == Scalar::F16 => self.exact(scalar, format!("({operand} ^ 0x8000)")),
            UnaryOperator::Negate if scalar.kind == ScalarKind::Float => format!("(-{operand})"),
            UnaryOperator::Negate => self.binary(BinaryOperator::Subtract, scalar, &self.number(0, scalar), operand),
            UnaryOperator::LogicalNot => format!("(!{operand})"),
            UnaryOperator::BitwiseNot => self.exact(scalar, format!("(~{operand})")),
        }
    }

    /// f32 has more than twice the precision of f16, so rounding twice gives the same as rounding once.
    fn half_binary(&self, op: BinaryOperator, left: &str, right: &str) -> String {
        if let Some(name) = half_instruction(op).filter(|_| self.dialect.has_ptx) {
            return self.ptx_half(name, &[left, right]);
        }
        let [left, right] = [left, right].map(|operand| self.convert(Scalar::F16, Scalar::F32, operand));
        let result = self.binary(op, Scalar::F32, &left, &right);
        if is_comparison(op) { result } else { self.convert(Scalar::F32, Scalar::F16, &result) }
    }

    /// A divisor of 0, and one that would overflow, count as 1.
    fn checked_division(&self, op: BinaryOperator, scalar: Scalar, operands: &[&str]) -> String {
        self.on_scalars(if op == BinaryOperator::Divide { "quotient" } else { "remainder" }, scalar, operands, || {
            let least = match scalar {
                Scalar::I16 => Some(Literal::I16(i16::MIN)),
                Scalar::I32 => Some(Literal::I32(i32::MIN)),
                Scalar::I64 => Some(Literal::I64(i64::MIN)),
                _ => None,
            };
            let overflows = least.map(|least| format!(" || (a == {} && b == -1)", self.literal(least)));
            format!("return a {} (b == 0{} ? 1 : b);", symbol(op, scalar), overflows.unwrap_or_default())
        })
    }

    pub fn binary(&self, op: BinaryOperator, scalar: Scalar, left: &str, right: &str) -> String {
        use BinaryOperator as B;
        let (symbol, is_float) = (symbol(op, scalar), scalar.kind == ScalarKind::Float);
        // Overflow wraps in WGSL. In C it is undefined, except in an unsigned word.
        let wrapping = |right: &str| {
            let left = self.convert(scalar, word(scalar), left);
            self.convert(word(scalar), scalar, &format!("({left} {symbol} {right})"))
        };
        let bits = 8 * u32::from(scalar.width);
        let shift = || match right.strip_suffix('u').and_then(|digits| digits.parse::<u32>().ok()) {
            Some(count) => format!("{}u", count % bits),
            None => format!("({right} & {}u)", bits - 1),
        };
        match op {
            _ if scalar == Scalar::F16 => self.half_binary(op, left, right),
            _ if is_comparison(op) => format!("({left} {symbol} {right})"),
            B::Modulo if is_float => self.on_scalars("remainder", scalar, &[left, right], || {
                format!("return a - b * {}(a / b);", self.libm("trunc", scalar))
            }),
            _ if is_float || scalar == Scalar::BOOL => format!("({left} {symbol} {right})"),
            B::Add | B::Subtract | B::Multiply => wrapping(&self.convert(scalar, word(scalar), right)),
            B::ShiftLeft => wrapping(&shift()),
            B::ShiftRight => self.exact(scalar, format!("({left} >> {})", shift())),
            B::Divide | B::Modulo if self.checks == Checks::On => self.checked_division(op, scalar, &[left, right]),
            _ => self.exact(scalar, format!("({left} {symbol} {right})")),
        }
    }

    /// WGSL clamps to the integers that the float can hold. A C cast is undefined out of range.
    fn saturate(&self, from: Scalar, to: Scalar, operand: &str) -> String {
        let (float, integer) = (self.scalar(from), self.scalar(to));
        let name = self.helper(&integer, format!("{integer}_of_{float}"), &format!("{float} a"), || {
            let wide = if from == Scalar::F16 { Scalar::F32 } else { from };
            let literal = |end: f64| if wide == Scalar::F32 { Literal::F32(end as f32) } else { Literal::F64(end) };
            let (a, [least, most]) =
                (self.convert(from, wide, "a"), common_range(from, to).map(|end| self.literal(literal(end))));
            format!("return ({integer}){}({}({a}, {least}), {most});", self.libm("fmin", wide), self.libm("fmax", wide))
        });
        call(&name, &[operand])
    }

    pub fn convert(&self, from: Scalar, to: Scalar, operand: &str) -> String {
        let half = |name: &str, body: &str| {
            let (from, to) = (self.scalar(from), self.scalar(to));
            call(&self.helper(&to, name.into(), &format!("{from} a"), || body.into()), &[operand])
        };
        match (from.kind, to.kind) {
            _ if from == to => operand.to_owned(),
            (ScalarKind::Float, ScalarKind::Sint | ScalarKind::Uint) => self.saturate(from, to, operand),
            _ if (from, to) == (Scalar::F16, Scalar::F32) => half("f32_of_f16", self.dialect.half.widen),
            _ if (from, to) == (Scalar::F32, Scalar::F16) => half("f16_of_f32", self.dialect.half.narrow),
            _ if from == Scalar::F16 || to == Scalar::F16 => {
                self.convert(Scalar::F32, to, &self.convert(from, Scalar::F32, operand))
            }
            (_, ScalarKind::Bool) => format!("({operand} != 0)"),
            _ => self.cast(to, operand),
        }
    }
}

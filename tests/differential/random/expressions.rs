//! Random expressions of a given type. A float stays whole and within ±64.

use super::{Generator, types::Kind};
use crate::numbers::{Bool, F32, I32, Type, U32};

/// In a pattern, `$` is the type wanted, and each capital of `TIUFBS` after `#` is an operand: of that
/// type, of its shape in `i32`, `u32`, `f32` or `bool`, or of its scalar. `#N` is a `u32`, `#C` a `bool`,
/// and `#L` a literal.
const OF_ANY_TYPE: &[&str] = &["select(#T, #T, #B)", "select(#T, #T, #C)"];

const OF_INTEGERS: &[&str] = &[
    "(#T + #T)",
    "(#T - #T)",
    "(#T * #T)",
    "(#T / #T)",
    "(#T % #T)",
    "(#T + #L)",
    "(#L - #T)",
    "(#T * #S)",
    "(#T / #L)",
    "(#S % #T)",
    "(#T & #T)",
    "(#T | #T)",
    "(#T ^ #T)",
    "(#T << #U)",
    "(#T >> #U)",
    "(~#T)",
    "abs(#T)",
    "min(#T, #T)",
    "max(#T, #T)",
    "clamp(#T, #T, #T)",
    "countOneBits(#T)",
    "countLeadingZeros(#T)",
    "countTrailingZeros(#T)",
    "firstLeadingBit(#T)",
    "firstTrailingBit(#T)",
    "reverseBits(#T)",
    "extractBits(#T, #N % 40u, #N % 40u)",
    "insertBits(#T, #T, #N % 40u, #N % 40u)",
    "$(#I)",
    "$(#B)",
    "bitcast<$>(#U)",
    "$(#F * #F - #F)",
    "$(fma(#F, #F, #F) * 0.25)",
    "$(#F * 1073741824.0)",
];

const OF_FLOATS: &[&str] = &[
    "$(#I % 65)",
    "$(#U & $U(63u))",
    "$(#B)",
    "(-#T)",
    "abs(#T)",
    "sign(#T)",
    "min(#T, #T)",
    "max(#T, #T)",
    "step(#T, #T)",
    "floor(#T * 0.25)",
    "ceil(#T * #S * 0.015625)",
    "round((#T + #T) * 0.5)",
    "trunc((#T - #T) * 0.5)",
    "clamp(#T * #T, $(-64.0), $(64.0))",
];

const OF_BOOLEANS: &[&str] =
    &["(!#T)", "(#T & #T)", "(#T | #T)", "(#T != #T)", "(#I < #I)", "(#I >= #I)", "(#U <= #U)", "(#F == #F)", "$(#U)"];

impl Generator {
    /// A variable, or a part of one. There is always `input` to fall back on.
    pub(super) fn leaf(&mut self, kind: Kind) -> String {
        let holders: Vec<_> = self.scope.iter().filter(|variable| variable.kind.contains(kind)).cloned().collect();
        if !holders.is_empty() && self.below(5) > 0 {
            let holder = self.pick(&holders);
            return format!("{}{}", holder.name, self.path(holder.kind, kind));
        }
        match kind {
            Kind::Plain(ty) if ty.columns == 1 => {
                let lanes: String = (0..ty.rows).map(|_| self.pick(&['x', 'y', 'z', 'w'])).collect();
                match ty.scalar {
                    F32 => format!("{ty}(input.{lanes} % 65)"),
                    Bool => format!("{ty}(input.{lanes} % 2)"),
                    _ => format!("{ty}(input.{lanes})"),
                }
            }
            _ => self.construct(kind, 0),
        }
    }

    pub(super) fn construct(&mut self, kind: Kind, depth: usize) -> String {
        let parts: Vec<_> = kind.parts().into_iter().map(|(_, part)| self.expression(part, depth)).collect();
        format!("{kind}({})", parts.join(", "))
    }

    /// `None` unless a helper's result has the kind in it, and there is a variable for its pointer.
    pub(super) fn call(&mut self, kind: Kind, depth: usize) -> Option<String> {
        let index = self.below(self.helpers.len().max(1));
        let helper = *self.helpers.get(index).filter(|helper| helper.result.contains(kind))?;
        let is_local = |name: &str| name.starts_with("local") || name == "(*pointer)";
        let mut places =
            self.scope.iter().filter(|variable| variable.kind == helper.pointee && is_local(&variable.name));
        let place = places.next_back()?.name.clone();
        self.calls_left = self.calls_left.checked_sub(1)?;
        let value = self.expression(helper.value, depth);
        Some(format!("helper{index}({value}, &{place}){}", self.path(helper.result, kind)))
    }

    fn fill(&mut self, pattern: &str, ty: Type, depth: usize) -> String {
        let pattern = pattern.replace("$U", &ty.of(U32).to_string()).replace('$', &ty.to_string());
        let mut pieces = pattern.split('#');
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let (letter, rest) = piece.split_at(1);
            let operand = match letter {
                "T" => ty,
                "I" => ty.of(I32),
                "U" => ty.of(U32),
                "F" => ty.of(F32),
                "B" => ty.of(Bool),
                "S" => ty.scalar.into(),
                "N" => U32.into(),
                "C" => Bool.into(),
                _ => {
                    // Never zero, by which WGSL will not have a constant divide.
                    text += &format!("{}({}){rest}", ty.scalar, ty.scalar.wrap((self.operand() | 1).into()));
                    continue;
                }
            };
            text = text + &self.expression(Kind::Plain(operand), depth) + rest;
        }
        text
    }

    /// Forms whose operands have another shape than their result.
    fn reshaped(&mut self, ty: Type, depth: usize) -> String {
        let width = 2 + self.below(3);
        let mut operand = |ty: Type| self.expression(Kind::Plain(ty), depth);
        let vector = ty.scalar.vector(width);
        match (ty.scalar, ty.rows, width) {
            (Bool, 1, 2) => format!("({} && {})", operand(ty), operand(ty)),
            (Bool, 1, 3) => format!("({} || all({}))", operand(ty), operand(vector)),
            (Bool, 1, _) => format!("any({})", operand(vector)),
            (F32, 1, _) => format!("floor(dot({}, {}) * 0.00390625)", operand(vector), operand(vector)),
            (U32, 1, 4) => format!("pack4xI8Clamp({})", operand(I32.vector(4))),
            (_, 1, _) => format!("dot({}, {})", operand(vector), operand(vector)),
            (F32, rows, 2) => format!("floor({} * {} * 0.0078125)", operand(F32.matrix(2, rows)), operand(vector)),
            (F32, rows, 3) => format!("ceil({} * {} * 0.00390625)", operand(vector), operand(F32.matrix(rows, 3))),
            (_, rows, _) => {
                let source = operand(vector);
                let lanes: String = (0..rows).map(|_| self.pick(&['x', 'y', 'z', 'w'][..width])).collect();
                format!("{source}.{lanes}")
            }
        }
    }

    pub(super) fn expression(&mut self, kind: Kind, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(kind) };
        let choice = self.below(12);
        if choice < 2
            && let Some(call) = self.call(kind, depth)
        {
            return call;
        }
        match (kind, choice) {
            (_, 2) => self.leaf(kind),
            (Kind::Plain(ty), 3..=7) if ty.columns > 1 => {
                format!("transpose({})", self.expression(Kind::Plain(F32.matrix(ty.rows, ty.columns)), depth))
            }
            (Kind::Plain(ty), 3) if ty.rows > 1 => self.construct(kind, depth),
            (Kind::Plain(ty), 4 | 5) => self.reshaped(ty, depth),
            (Kind::Plain(ty), _) if ty.columns == 1 => {
                let patterns = match ty.scalar {
                    _ if choice == 6 => OF_ANY_TYPE,
                    F32 => OF_FLOATS,
                    Bool => OF_BOOLEANS,
                    _ => OF_INTEGERS,
                };
                let pattern = self.pick(patterns);
                self.fill(pattern, ty, depth)
            }
            _ => self.construct(kind, 0),
        }
    }
}

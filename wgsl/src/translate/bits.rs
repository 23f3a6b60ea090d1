//! Built-in functions on integers, and all that looks at a value's bits: packing and `bitcast`.

use naga::{BinaryOperator as B, Expression, Handle, MathFunction as M, Scalar, ScalarKind, UnaryOperator};

use super::{
    operators::{call, unsigned, word},
    unit::Unit,
    writer::{Spelling, Writer},
};

/// Which of a dialect's pair of names serves this type.
fn for_width(names: [&'static str; 2], scalar: Scalar) -> &'static str {
    names[usize::from(scalar.width == 8)]
}

impl Unit<'_> {
    /// A scalar's bits, in its word. Those above its own are 0.
    pub fn bits_of(&self, scalar: Scalar, operand: &str) -> String {
        match scalar {
            Scalar::F32 => call(self.dialect.bits.of_float[0], &[operand]),
            Scalar::F64 => self.convert(Scalar::I64, Scalar::U64, &call(self.dialect.bits.of_float[1], &[operand])),
            Scalar::F16 => self.convert(Scalar::U16, Scalar::U32, operand),
            Scalar::BOOL => self.convert(scalar, Scalar::U32, operand),
            _ => self.convert(unsigned(scalar), word(scalar), &self.convert(scalar, unsigned(scalar), operand)),
        }
    }

    /// The scalar that has the low bits of a word.
    pub fn with_bits(&self, scalar: Scalar, bits: &str) -> String {
        match scalar {
            Scalar::F32 | Scalar::F64 => {
                self.scalar(scalar);
                call(for_width(self.dialect.bits.as_float, scalar), &[bits])
            }
            Scalar::F16 => self.exact(scalar, bits.to_owned()),
            _ => self.convert(word(scalar), scalar, bits),
        }
    }

    fn reversed(&self, word: Scalar, operand: &str) -> String {
        if let Some(names) = self.dialect.bits.reversed {
            return call(for_width(names, word), &[operand]);
        }
        self.on_scalars("reversed", word, &[operand], || {
            let (ty, half) = (self.scalar(word), 4 * word.width);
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
    fn bit_field(&self, function: M, scalar: Scalar, x: &[&str]) -> String {
        let (ty, bits, word_type) = (self.scalar(scalar), 8 * scalar.width, self.scalar(word(scalar)));
        let (name, values) = if function == M::ExtractBits {
            ("extract_bits", format!("{ty} a"))
        } else {
            ("insert_bits", format!("{ty} a, {ty} b"))
        };
        let name = self.helper(&ty, format!("{name}_{ty}"), &format!("{values}, u32 offset, u32 count"), || {
            let cut = format!("offset = min(offset, {bits}u);\ncount = min(count, {bits}u - offset);");
            if function == M::ExtractBits {
                format!("{cut}\nreturn count == 0u ? 0 : ({ty})(({word_type})a << ({bits}u - offset - count)) >> ({bits}u - count);")
            } else {
                format!(
                    "{cut}\nif (count == 0u) return a;\n\
                     const {word_type} mask = ((({word_type})2 << (count - 1u)) - 1u) << offset;\n\
                     return ({ty})((({word_type})a & ~mask) | ((({word_type})b << offset) & mask));"
                )
            }
        });
        call(&name, x)
    }

    pub fn integer_math(&self, function: M, scalar: Scalar, x: &[&str]) -> String {
        let (names, is_signed, bits) = (self.dialect.bits, scalar.kind == ScalarKind::Sint, 8 * scalar.width);
        let formula =
            |name, body: &dyn Fn() -> String| self.on_scalars(name, scalar, x, || format!("return {};", body()));
        let of = |function, operand: &str| self.integer_math(function, scalar, &[operand]);
        let count = |names| call(for_width(names, scalar), &[self.bits_of(scalar, "a")]);
        // The bits of the word that lie above the type's own.
        let spare = 8 * word(scalar).width - bits;
        let not = |operand: &str| self.unary(UnaryOperator::BitwiseNot, scalar, operand);
        match function {
            M::Abs if !is_signed => x[0].to_owned(),
            M::Abs => formula("abs", &|| format!("a < 0 ? {} : a", self.unary(UnaryOperator::Negate, scalar, "a"))),
            M::Sign => formula("sign", &|| "(a > 0) - (a < 0)".into()),
            M::Min => formula("min", &|| "a < b ? a : b".into()),
            M::Max => formula("max", &|| "a < b ? b : a".into()),
            M::Clamp => self.integer_math(M::Min, scalar, &[&self.integer_math(M::Max, scalar, &x[..2]), x[2]]),
            M::CountOneBits => formula("ones", &|| count(names.ones)),
            M::CountLeadingZeros => formula("leading_zeros", &|| format!("{} - {spare}", count(names.leading_zeros))),
            M::CountTrailingZeros => formula("trailing_zeros", &|| {
                let below = self.binary(B::Subtract, scalar, "a", &self.number(1, scalar));
                of(M::CountOneBits, &self.binary(B::And, scalar, &not("a"), &below))
            }),
            M::FirstTrailingBit => {
                formula("first_trailing_bit", &|| format!("a == 0 ? {} : {}", not("a"), of(M::CountTrailingZeros, "a")))
            }
            M::FirstLeadingBit => formula("first_leading_bit", &|| {
                let magnitude = if is_signed { format!("(a < 0 ? {} : a)", not("a")) } else { "a".into() };
                format!("{} - {}", bits - 1, of(M::CountLeadingZeros, &magnitude))
            }),
            M::ReverseBits => formula("reverse_bits", &|| {
                format!("{} >> {spare}", self.reversed(word(scalar), &self.bits_of(scalar, "a")))
            }),
            M::ExtractBits | M::InsertBits => self.bit_field(function, scalar, x),
            _ => self.refuse("this built-in function"),
        }
    }

    /// Fields of `bits` bits each, the first lowest. Each holds nothing above those.
    fn join(&self, word: Scalar, bits: usize, fields: impl Iterator<Item = String>) -> String {
        let shifted = fields.enumerate().map(|(at, field)| match at {
            0 => field,
            _ => self.binary(B::ShiftLeft, word, &field, &format!("{}u", at * bits)),
        });
        format!("({})", shifted.collect::<Vec<_>>().join(" | "))
    }

    pub fn pack(&self, function: M, scalar: Scalar, lanes: &[String]) -> String {
        let bits = 32 / lanes.len();
        let clamp = |lane: &str, least, most| self.integer_math(M::Clamp, scalar, &[lane, least, most]);
        let normalised = |lane: &str, least, most: u32| {
            let clamped = self.float_math(M::Clamp, scalar, &[lane, least, "1.0f"]);
            let rounded = self.float_math(M::Floor, scalar, &[&format!("0.5f + {most}.0f * {clamped}")]);
            format!("({}){rounded}", self.scalar(Scalar::I32))
        };
        let field = |lane: &String| match function {
            M::Pack4x8snorm | M::Pack2x16snorm => normalised(lane, "-1.0f", (1 << (bits - 1)) - 1),
            M::Pack4x8unorm | M::Pack2x16unorm => normalised(lane, "0.0f", (1 << bits) - 1),
            M::Pack2x16float => self.convert(scalar, Scalar::F16, lane),
            M::Pack4xI8Clamp => clamp(lane, "-128", "127"),
            M::Pack4xU8Clamp => clamp(lane, "0u", "255u"),
            _ => lane.clone(),
        };
        self.join(
            Scalar::U32,
            bits,
            lanes.iter().map(|lane| format!("((u32){} & {:#x}u)", field(lane), (1 << bits) - 1)),
        )
    }

    pub fn unpack(&self, function: M, packed: &str) -> Vec<String> {
        let bits =
            if matches!(function, M::Unpack2x16snorm | M::Unpack2x16unorm | M::Unpack2x16float) { 16 } else { 8 };
        let field = |offset: u32| {
            let plain = format!("(({packed} >> {offset}u) & {:#x}u)", (1 << bits) - 1);
            let signed =
                || format!("(({})({packed} << {}u) >> {})", self.scalar(Scalar::I32), 32 - bits - offset, 32 - bits);
            let fraction = |whole: &str, most: u32| format!("(({}){whole} / {most}.0f)", self.scalar(Scalar::F32));
            match function {
                M::Unpack4x8snorm | M::Unpack2x16snorm => {
                    self.float_math(M::Max, Scalar::F32, &[&fraction(&signed(), (1 << (bits - 1)) - 1), "-1.0f"])
                }
                M::Unpack4x8unorm | M::Unpack2x16unorm => fraction(&plain, (1 << bits) - 1),
                M::Unpack2x16float => self.convert(Scalar::F16, Scalar::F32, &self.with_bits(Scalar::F16, &plain)),
                M::Unpack4xI8 => signed(),
                _ => plain,
            }
        };
        (0..32).step_by(bits as usize).map(field).collect()
    }
}

impl Writer<'_> {
    /// Lanes lie as in memory, so the first is in the low bits of a wider one.
    pub fn bitcast(&mut self, operand: Handle<Expression>, to: Scalar) -> Spelling {
        let (unit, from) = (self.unit, self.scalar(operand));
        let lanes = if from.width > to.width { self.settled_lanes(operand) } else { self.lanes(operand) };
        let rewidth = |bits: &str| unit.convert(word(from), word(to), bits);
        let words: Vec<_> = lanes.iter().map(|lane| unit.bits_of(from, lane)).collect();
        let words: Vec<_> = if unit.dialect.has_ptx && (from.width, to.width) == (4, 2) {
            words.iter().flat_map(|bits| unit.ptx_unpack(bits)).collect()
        } else if from.width > to.width {
            let part =
                |bits: &String, at| rewidth(&unit.binary(B::ShiftRight, word(from), bits, &format!("{}u", 8 * at)));
            words
                .iter()
                .flat_map(|bits| (0..from.width).step_by(to.width.into()).map(move |at| part(bits, at)))
                .collect()
        } else {
            let join =
                |parts: &[String]| unit.join(word(to), 8 * usize::from(from.width), parts.iter().map(|it| rewidth(it)));
            words.chunks((to.width / from.width).into()).map(join).collect()
        };
        Spelling::Lanes(words.iter().map(|bits| unit.with_bits(to, bits)).collect())
    }
}

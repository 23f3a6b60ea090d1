//! WGSL's built-in functions: which file spells each, and those on floats that work lane by lane.
//!
//! The targets' own functions are all within WGSL's accuracy. f16 goes through f32.

use naga::{Expression, Handle, MathFunction as M, Scalar, ScalarKind};

use super::{
    operators::call,
    unit::Unit,
    writer::{Spelling, Writer},
};

impl Unit<'_> {
    /// The name of a function of C's math library, for this type.
    pub fn libm(&self, name: &str, scalar: Scalar) -> String {
        let name = format!("{name}{}", if scalar == Scalar::F32 { self.dialect.f32_suffix } else { "" });
        let is_macro = self.dialect.library.iter().any(|(known, _)| *known == name);
        format!("{}{name}", if is_macro { "" } else { self.dialect.math_prefix })
    }

    fn half_math(&self, function: M, x: &[&str]) -> String {
        if function == M::Fma && self.dialect.has_ptx {
            return self.ptx_half("fma", x);
        }
        let widen = |(at, operand): (usize, &&str)| match (function, at) {
            (M::Ldexp, 1) => (*operand).to_owned(),
            _ => self.convert(Scalar::F16, Scalar::F32, operand),
        };
        let wide: Vec<_> = x.iter().enumerate().map(widen).collect();
        let result = self.float_math(function, Scalar::F32, &wide.iter().map(String::as_str).collect::<Vec<_>>());
        self.convert(Scalar::F32, Scalar::F16, &result)
    }

    pub fn float_math(&self, function: M, scalar: Scalar, x: &[&str]) -> String {
        if scalar == Scalar::F16 {
            return self.half_math(function, x);
        }
        if scalar == Scalar::F32
            && self.dialect.has_ptx
            && let Some(approximate) = self.ptx_special(function, x[0])
        {
            return approximate;
        }
        let libm = |name| call(&self.libm(name, scalar), x);
        let formula = |name, body: &dyn Fn() -> String| self.on_scalars(name, scalar, x, body);
        let clamp = |a: &str, least: &str, most: &str| {
            call(&self.libm("fmin", scalar), &[call(&self.libm("fmax", scalar), &[a, least]).as_str(), most])
        };
        let saturate = |a: &str| clamp(a, &self.number(0, scalar), &self.number(1, scalar));
        let scaled = |factor: f64| format!("({} * {factor:?}{})", x[0], if scalar == Scalar::F32 { "f" } else { "" });
        match function {
            M::Abs => libm("fabs"),
            M::Min => libm("fmin"),
            M::Max => libm("fmax"),
            M::Round => libm("rint"),
            M::InverseSqrt => libm("rsqrt"),
            M::Cos
            | M::Cosh
            | M::Sin
            | M::Sinh
            | M::Tan
            | M::Tanh
            | M::Acos
            | M::Asin
            | M::Atan
            | M::Atan2
            | M::Asinh
            | M::Acosh
            | M::Atanh
            | M::Ceil
            | M::Floor
            | M::Trunc
            | M::Ldexp
            | M::Exp
            | M::Exp2
            | M::Log
            | M::Log2
            | M::Pow
            | M::Fma
            | M::Sqrt => libm(&format!("{function:?}").to_lowercase()),
            M::Clamp => clamp(x[0], x[1], x[2]),
            M::Saturate => saturate(x[0]),
            M::Radians => scaled(1_f64.to_radians()),
            M::Degrees => scaled(1_f64.to_degrees()),
            M::Fract => formula("fract", &|| format!("return a - {}(a);", self.libm("floor", scalar))),
            M::Sign => formula("sign", &|| "return (a > 0) - (a < 0);".into()),
            M::Step => formula("step", &|| "return a <= b;".into()),
            M::Mix => formula("mix", &|| "return a * (1 - c) + b * c;".into()),
            M::SmoothStep => formula("smoothstep", &|| {
                format!("c = {};\nreturn c * c * (3 - 2 * c);", saturate("(c - a) / (b - a)"))
            }),
            M::QuantizeToF16 => self.convert(Scalar::F16, scalar, &self.convert(scalar, Scalar::F16, x[0])),
            _ => self.refuse("this built-in function"),
        }
    }

    /// The two members of what `modf` or `frexp` gives for one lane.
    fn split(&self, function: M, scalar: Scalar, x: &str) -> [String; 2] {
        if function == M::Modf {
            let whole = self.float_math(M::Trunc, scalar, &[x]);
            return [self.binary(naga::BinaryOperator::Subtract, scalar, x, &whole), whole];
        }
        let wide = if scalar == Scalar::F16 { Scalar::F32 } else { scalar };
        let (x, ty, frexp) = (self.convert(scalar, wide, x), self.scalar(wide), self.libm("frexp", wide));
        let fraction = self.on_scalars("fraction", wide, &[&x], || format!("int e; return {frexp}(a, &e);"));
        let exponent = self.helper(&self.scalar(Scalar::I32), format!("exponent_{ty}"), &format!("{ty} a"), || {
            format!("int e; {frexp}(a, &e); return e;")
        });
        // naga gives the exponent the width of the float.
        let integer = Scalar { kind: ScalarKind::Sint, ..scalar };
        [self.convert(wide, scalar, &fraction), self.convert(Scalar::I32, integer, &call(&exponent, &[&x]))]
    }
}

impl Writer<'_> {
    fn split(&mut self, result: Handle<Expression>, function: M, operand: Handle<Expression>) -> Spelling {
        let (unit, scalar) = (self.unit, self.scalar(operand));
        let halves: Vec<_> = self.settled_lanes(operand).iter().map(|x| unit.split(function, scalar, x)).collect();
        let member = |at| {
            let ty = self.inner(result).component_type(at)?;
            Some(unit.of_lanes(&ty, halves.iter().map(|pair| pair[at].clone()).collect()))
        };
        self.hold(result, Spelling::Whole(unit.composed(&self.info[result].ty, (0..2).filter_map(member).collect())));
        self.spelling(result)
    }

    pub fn built_in(&mut self, result: Handle<Expression>, function: M, operands: &[Handle<Expression>]) -> Spelling {
        let (unit, scalar) = (self.unit, self.scalar(operands[0]));
        match function {
            M::Modf | M::Frexp => self.split(result, function, operands[0]),
            M::Dot
            | M::Cross
            | M::Distance
            | M::Length
            | M::Normalize
            | M::FaceForward
            | M::Reflect
            | M::Refract
            | M::Transpose
            | M::Determinant => Spelling::Lanes(self.geometry(function, operands)),
            M::Pack4x8snorm
            | M::Pack4x8unorm
            | M::Pack2x16snorm
            | M::Pack2x16unorm
            | M::Pack2x16float
            | M::Pack4xI8
            | M::Pack4xU8
            | M::Pack4xI8Clamp
            | M::Pack4xU8Clamp => Spelling::Whole(unit.pack(function, scalar, &self.lanes(operands[0]))),
            M::Unpack4x8snorm
            | M::Unpack4x8unorm
            | M::Unpack2x16snorm
            | M::Unpack2x16unorm
            | M::Unpack2x16float
            | M::Unpack4xI8
            | M::Unpack4xU8 => Spelling::Lanes(unit.unpack(function, &self.settled_lanes(operands[0]).concat())),
            M::Dot4I8Packed | M::Dot4U8Packed => {
                let (unpack, lane) = if function == M::Dot4I8Packed {
                    (M::Unpack4xI8, Scalar::I32)
                } else {
                    (M::Unpack4xU8, Scalar::U32)
                };
                let [a, b] = [0, 1].map(|at| unit.unpack(unpack, &self.settled_lanes(operands[at]).concat()));
                Spelling::Whole(unit.dot(lane, &a, &b))
            }
            M::Fma if self.is_paired(result) => self.pairwise(result, "fma", operands),
            _ if scalar.kind == ScalarKind::Float => {
                self.lanewise(result, operands, |x| unit.float_math(function, scalar, x))
            }
            _ => self.lanewise(result, operands, |x| unit.integer_math(function, scalar, x)),
        }
    }
}

//! WGSL's built-in functions on float scalars. The targets' own functions are all within WGSL's accuracy.

use naga::{MathFunction as M, Scalar};

use super::{conversions::convert, ptx};
use crate::print::{literals::number, text::call, unit::Unit};

/// On f16 the function must be `fma`, for a target that has PTX.
pub fn math(unit: &Unit, function: M, scalar: Scalar, x: &[&str]) -> String {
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

pub fn fraction(unit: &Unit, scalar: Scalar, x: &str) -> String {
    unit.call_on("fraction", scalar, &[x], || {
        format!("int e; return {}(a, &e);", unit.dialect.math_function("frexp", scalar))
    })
}

pub fn exponent(unit: &Unit, scalar: Scalar, x: &str) -> String {
    let ty = unit.scalar(scalar);
    let body = || format!("int e; {}(a, &e); return e;", unit.dialect.math_function("frexp", scalar));
    call(&unit.function(&unit.scalar(Scalar::I32), format!("exponent_{ty}"), &format!("{ty} a"), body), &[x])
}

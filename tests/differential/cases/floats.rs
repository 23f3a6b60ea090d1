//! Operators and lane-by-lane functions on floats. WGSL lets a device assume that no value is
//! infinite or NaN, so none is given.

use std::f64::consts::PI;

use super::integers::booleans;
use crate::{
    accuracy::{Interval, format, ulp},
    case::Case,
    forms::table::{Operand, Table},
    numbers::{Bool, F16, F32, FLOATS, I32, Scalar},
};

/// Zeros, ties and their neighbours, the last number with a fraction, and both ends of the normals.
pub fn edges(float: Scalar) -> Operand {
    let (fraction, least, greatest) = format(float);
    let (whole, below_half) = (2_f64.powi(fraction), 0.5 - ulp(float, 0.25));
    let ordinary = [0.0, 1.0, -0.5, 2.5, -1.0, 0.5, -0.0, 1.5, -2.5, 0.1, -7.3, 3.0, 100.7, -1.5];
    let extreme = [below_half, whole - 0.5, whole + 1.0, 1.0 + ulp(float, 1.0), least, greatest, -greatest];
    Operand::floats(float, &[&ordinary[..], &extreme].concat())
}

type Formula = fn(&[Interval]) -> Interval;

fn add_formulas(table: &mut Table, float: Scalar, operands: &[&Operand], formulas: &[(&str, Formula)]) {
    for &(expression, formula) in formulas {
        table.lanewise(expression, operands, float, move |given| {
            formula(&Vec::from_iter(given.iter().map(|value| Interval::point(float, value.float()))))
        });
    }
}

fn operators(float: Scalar) -> Case {
    let (mut table, x) = (Table::default(), &edges(float));
    let arithmetic: [(&str, Formula); 5] = [
        ("a + b", |v| v[0] + v[1]),
        ("a - b", |v| v[0] - v[1]),
        ("a * b", |v| v[0] * v[1]),
        ("a / b", |v| v[0] / v[1]),
        ("a % b", |v| v[0] - v[1] * (v[0] / v[1]).map(f64::trunc)),
    ];
    add_formulas(&mut table, float, &[x, x], &arithmetic);
    add_formulas(&mut table, float, &[x, &x.scalar()], &arithmetic);
    add_formulas(&mut table, float, &[&x.scalar(), x], &arithmetic);
    add_formulas(&mut table, float, &[x], &[("-a", |v| -v[0])]);
    type Comparison = fn(&f64, &f64) -> bool;
    let comparisons: [(&str, Comparison); 6] =
        [("==", f64::eq), ("!=", f64::ne), ("<", f64::lt), ("<=", f64::le), (">", f64::gt), (">=", f64::ge)];
    for (operator, holds) in comparisons {
        table.lanewise(&format!("a {operator} b"), &[x, x], Bool, move |v| holds(&v[0].float(), &v[1].float()));
    }
    table.lanewise("select(a, -a, b)", &[x, &booleans()], float, |v| [1.0, -1.0][v[1].int() as usize] * v[0].float());
    table.case(&format!("operators_are_accurate_in_{float}"))
}

/// The fraction in [0.5, 1) and its exponent.
fn frexp(value: f64) -> (f64, i128) {
    if value == 0.0 {
        return (0.0, 0);
    }
    let bits = value.to_bits();
    (f64::from_bits(bits & !(0x7ff << 52) | 1022 << 52), i128::from(bits >> 52 & 0x7ff) - 1022)
}

fn fractions(float: Scalar) -> Case {
    let (mut table, x) = (Table::default(), &edges(float));
    table.lanewise("frexp(a).fract", &[x], float, |v| frexp(v[0].float()).0);
    // naga gives the exponent the width of the float.
    table.lanewise("$(frexp(a).exp)", &[x], I32, |v| frexp(v[0].float()).1);
    table.case(&format!("frexp_is_exact_in_{float}"))
}

fn rounding(float: Scalar) -> Case {
    let (mut table, x) = (Table::default(), &edges(float));
    let unary: [(&str, Formula); 12] = [
        ("abs(a)", |v| v[0].map(f64::abs)),
        ("ceil(a)", |v| v[0].map(f64::ceil)),
        ("floor(a)", |v| v[0].map(f64::floor)),
        ("round(a)", |v| v[0].map(f64::round_ties_even)),
        ("trunc(a)", |v| v[0].map(f64::trunc)),
        ("fract(a)", |v| v[0] - v[0].map(f64::floor)),
        ("saturate(a)", |v| v[0].map(|a| a.clamp(0.0, 1.0))),
        ("sign(a)", |v| v[0].map(|a| if a == 0.0 { 0.0 } else { a.signum() })),
        ("modf(a).whole", |v| v[0].map(f64::trunc)),
        ("modf(a).fract", |v| v[0].map(f64::fract)),
        ("sqrt(a)", |v| v[0].sqrt()),
        ("inverseSqrt(a)", |v| v[0].inverse_sqrt()),
    ];
    add_formulas(&mut table, float, &[x], &unary);
    let binary: [(&str, Formula); 3] = [
        ("min(a, b)", |v| v[0].zip(v[1], f64::min)),
        ("max(a, b)", |v| v[0].zip(v[1], f64::max)),
        ("step(a, b)", |v| v[0].zip(v[1], |edge, x| f64::from(edge <= x))),
    ];
    add_formulas(&mut table, float, &[x, x], &binary);

    let some = &Operand::floats(float, &[0.0, 0.3, -1.7, 1.0, 0.75, 12.5, -0.25]);
    let (low, high) = (&Operand::floats(float, &[-2.0, 0.0, 0.2]), &Operand::floats(float, &[0.5, 1.0, 20.0]));
    // WebGPU's conformance tests take either formula.
    let mix: (&str, Formula) =
        ("mix(a, b, c)", |v| (v[0] * (v[0].constant(1.0) - v[2]) + v[1] * v[2]).or(v[0] + (v[1] - v[0]) * v[2]));
    add_formulas(&mut table, float, &[some, some, some], &[("fma(a, b, c)", |v| v[0] * v[1] + v[2])]);
    add_formulas(&mut table, float, &[some, some, some], &[mix]);
    add_formulas(&mut table, float, &[some, some, &some.scalar()], &[mix]);
    let bounded: [(&str, Formula); 2] = [
        ("clamp(a, b, c)", |v| v[0].zip(v[1], f64::max).zip(v[2], f64::min)),
        ("smoothstep(b, c, a)", |v| {
            let t = ((v[0] - v[1]) / (v[2] - v[1])).map(|t| t.clamp(0.0, 1.0));
            t * t * (t.constant(3.0) - t.constant(2.0) * t)
        }),
    ];
    add_formulas(&mut table, float, &[some, low, high], &bounded);

    let bias = frexp(format(float).2).1 - 1;
    let exponents = &Operand::ints(I32, &[0, 1, -1, 5, -9, bias, 1 - bias]);
    table.lanewise("ldexp(a, b)", &[x, exponents], float, move |v| {
        Interval::point(float, v[0].float() * v[1].float().exp2())
    });
    if float == F32 {
        table.lanewise("quantizeToF16(a)", &[x], F32, |v| Interval::point(F16, v[0].float()));
    }
    table.case(&format!("rounding_and_ranges_are_right_in_{float}"))
}

fn transcendentals(float: Scalar) -> Case {
    let mut table = Table::default();
    let values = [0.0, 0.01, -0.1, 0.25, 0.5, -0.6, 0.9, -0.97, 1.0, -1.0, 1.1, 1.5, -2.0, 2.7, 3.125, -3.0, 7.5, 60.0];
    let x = &Operand::floats(float, &values);
    let unary: [(&str, Formula); 18] = [
        ("sin(a)", |v| v[0].wave(f64::sin)),
        ("cos(a)", |v| v[0].wave(f64::cos)),
        ("tan(a)", |v| v[0].wave(f64::sin) / v[0].wave(f64::cos)),
        ("asin(a)", |v| v[0].asin()),
        ("acos(a)", |v| v[0].acos()),
        ("atan(a)", |v| v[0].atan()),
        ("sinh(a)", |v| v[0].sinh()),
        ("cosh(a)", |v| v[0].cosh()),
        ("tanh(a)", |v| v[0].tanh()),
        ("asinh(a)", |v| (v[0] + (v[0] * v[0] + v[0].constant(1.0)).sqrt()).logarithm(f64::ln)),
        ("acosh(a)", |v| (v[0] + (v[0] * v[0] - v[0].constant(1.0)).sqrt()).logarithm(f64::ln)),
        ("atanh(a)", |v| {
            let one = v[0].constant(1.0);
            ((one + v[0]) / (one - v[0])).logarithm(f64::ln) * one.constant(0.5)
        }),
        ("exp(a)", |v| v[0].exponential(f64::exp)),
        ("exp2(a)", |v| v[0].exponential(f64::exp2)),
        ("log(a)", |v| v[0].logarithm(f64::ln)),
        ("log2(a)", |v| v[0].logarithm(f64::log2)),
        ("degrees(a)", |v| v[0] * v[0].constant(180.0 / PI)),
        ("radians(a)", |v| v[0] * v[0].constant(PI / 180.0)),
    ];
    add_formulas(&mut table, float, &[x], &unary);
    let binary: [(&str, Formula); 2] = [
        ("atan2(a, b)", |v| v[0].atan2(v[1])),
        ("pow(a, b)", |v| (v[1] * v[0].logarithm(f64::log2)).exponential(f64::exp2)),
    ];
    add_formulas(&mut table, float, &[x, x], &binary);
    table.case(&format!("transcendentals_are_accurate_in_{float}"))
}

pub fn cases() -> Vec<Case> {
    let of_every_float = FLOATS.into_iter().flat_map(|float| [operators(float), rounding(float), fractions(float)]);
    // naga has none of these for f64.
    of_every_float.chain([F32, F16].map(transcendentals)).collect()
}

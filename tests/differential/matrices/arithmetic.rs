//! Sums, differences and multiples of matrices of each role, and matrices in every kind of variable.

use itertools::{Itertools, iproduct};

use super::{UNTOUCHED, compare, element, floats, halves, program, read_floats, read_halves};
use crate::case::Case;

/// Statements that leave a matrix in `r`, and what they do to each element of `x` and `y`. The scalar `s` is -3.
type Formula = (&'static str, fn(i32, i32) -> i32);

const FORMULAS: [Formula; 4] = [
    ("r = x + y * s;", |x, y| x - 3 * y),
    ("r = s * x - 2.0 * y;", |x, y| -3 * x - 2 * y),
    ("r = x; r += y; r *= s; r -= x;", |x, y| -3 * (x + y) - x),
    ("r = y; r *= 4; r *= HALF; r *= -2.0;", |_, y| -4 * y),
];

/// Each role's type, and the ends of the names of its input and its output.
const ROLES: [(&str, &str); 3] = [("Left", "halves"), ("Right", "halves"), ("Sums", "floats")];

const SHADER: &str = "
@group(0) @binding(0) var<storage> given_halves: array<f16>;
@group(0) @binding(1) var<storage> given_floats: array<f32>;
@group(0) @binding(2) var<storage, read_write> out_halves: array<f16>;
@group(0) @binding(3) var<storage, read_write> out_floats: array<f32>;
@group(0) @binding(4) var<storage, read_write> product: array<f32>;
const HALF = 0.5;

struct Factors { left: array<Left, 2>, scale: f16, right: Right }
var<private> total: Sums;

fn fetch(first: u32) -> Left {
    return coopLoadT<Left>(&given_halves[first]);
}

fn factors() -> Factors {
    return Factors(array(fetch(0), fetch(AREA)), 2.0, coopLoadT<Right>(&given_halves[AREA]));
}

fn accumulate(sums: ptr<function, Sums>, left: Left, right: Right) {
    *sums = coopMultiplyAdd(left, right, *sums);
}

// With x and y the two inputs, the product is (x + 3y) × 2y - x.
fn multiply() {
    var held = factors();
    var sums = Sums() - coopLoadT<Sums>(&given_floats[0]);
    held.left[1] *= 3.0;
    for (var i = 0u; i < arrayLength(&given_halves) / AREA; i++) {
        accumulate(&sums, held.left[i], held.right * held.scale);
        workgroupBarrier();
    }
    total += sums;
}

@compute @workgroup_size(64)
fn main() {
    multiply();
    coopStoreT(total, &product[0]);
";

fn role_source(position: usize, (ty, kind): (&str, &str)) -> String {
    let first = position % 2 * FORMULAS.len();
    let formula =
        |(at, (text, _)): (usize, &Formula)| format!("{text} coopStoreT(r, &out_{kind}[{} * AREA]);", first + at);
    format!(
        "{{
            let x = coopLoadT<{ty}>(&given_{kind}[0]);
            let y = coopLoadT<{ty}>(&given_{kind}[AREA]);
            let s = given_{kind}[0] + 8;
            var r: {ty};
            {}
        }}\n",
        FORMULAS.iter().enumerate().map(formula).join("\n")
    )
}

pub fn case(side: usize) -> Case {
    let area = side * side;
    let roles: String = ROLES.into_iter().enumerate().map(|(position, role)| role_source(position, role)).collect();
    let (x, y) = (|at| element(0, at), move |at| element(0, area + at));
    let data = vec![
        ("given_halves", halves((0..2 * area).map(x))),
        ("given_floats", floats((0..2 * area).map(x))),
        ("out_halves", halves(vec![UNTOUCHED; 2 * FORMULAS.len() * area])),
        ("out_floats", floats(vec![UNTOUCHED; FORMULAS.len() * area])),
        ("product", floats(vec![UNTOUCHED; area])),
    ];
    Case::new(program("do_arithmetic", side, &format!("{SHADER}{roles}}}"), data), move |outputs, verdict| {
        let all = [read_halves(&outputs["out_halves"]), read_floats(&outputs["out_floats"])].concat();
        for (((ty, _), (text, formula)), found) in iproduct!(ROLES, FORMULAS).zip_eq(all.chunks(area)) {
            compare(verdict, &format!("{ty}: {text}"), found, |at| formula(x(at), y(at)));
        }
        compare(verdict, "the product", &read_floats(&outputs["product"]), |at| {
            let term = |k| (x(at / side * side + k) + 3 * y(at / side * side + k)) * 2 * y(k * side + at % side);
            (0..side).map(term).sum::<i32>() - x(at)
        });
    })
}

//! Conversions and bitcasts between every two scalar types.

use super::{floats, integers};
use crate::{
    accuracy::{Interval, format, ulp},
    case::Case,
    forms::table::{Operand, Table},
    numbers::*,
};

/// A case has the pairs of one type with those before it, so that a device runs what it has types for.
const SCALARS: [Scalar; 10] = [Bool, I32, U32, F32, F16, I16, U16, I64, U64, F64];

fn operand(from: Scalar) -> Operand {
    if from == Bool {
        return integers::booleans();
    }
    if !from.is_float() {
        return integers::edges(from);
    }
    // On and around the end of each integer type.
    let ends = [15, 16, 31, 32, 63, 64].map(|bits| 2_f64.powi(bits));
    let around = ends.into_iter().flat_map(|end| [end - ulp(from, end / 2.0), end, 1.5 * end]);
    let finite = around.chain([0.0, 0.9, 1.0, 1.5, 2.5, 100.7, format(from).2]).filter(|&x| x <= format(from).2);
    Operand::new(from, finite.flat_map(|value| [value, -value]).map(Number::Float))
}

/// The nearest integer of the type that the float holds too: 2147483520 is the most from f32 to i32.
fn saturated(value: f64, from: Scalar, to: Scalar) -> i128 {
    let (least, greatest) = to.range();
    let gap = ulp(from, greatest as f64 * 0.75).max(1.0) as i128;
    (value as i128).clamp(least, greatest + 1 - gap)
}

fn converted(value: Number, from: Scalar, to: Scalar) -> Want {
    match value {
        _ if to == Bool => (value.float() != 0.0).into(),
        Number::Int(int) if to == F64 && value.float() as i128 != int => {
            Interval::point(F64, value.float()).ulps(1.0).into()
        }
        _ if to.is_float() => Interval::point(to, value.float()).into(),
        Number::Float(float) => saturated(float, from, to).into(),
        Number::Int(int) => int.into(),
    }
}

fn reinterpreted(lanes: &[Number], from: Scalar, to: Scalar) -> Vec<Want> {
    let bytes: Vec<_> = lanes.iter().flat_map(|&lane| from.encode(lane)).collect();
    let want = |bytes| match to.decode(bytes) {
        Number::Float(float) => Interval::point(to, float).into(),
        int => int.into(),
    };
    bytes.chunks(to.bytes()).map(want).collect()
}

fn pairs(index: usize) -> impl Iterator<Item = (Scalar, Scalar)> {
    let last = SCALARS[index];
    SCALARS[..index].iter().flat_map(move |&other| [(last, other), (other, last)]).chain([(last, last)])
}

fn conversions(index: usize) -> Case {
    let mut table = Table::default();
    for (from, to) in pairs(index) {
        table
            .lanewise(&format!("$(a) /* {from} to {to} */"), &[&operand(from)], to, move |v| converted(v[0], from, to));
        if from.is_float() && to.is_float() {
            let matrix = Operand::floats(from, &[0.1, -2.5, 300.7, 0.0, 1.0, -7.3, 9.0]).matrix(2, 3);
            table.whole("$(a)", &[&matrix], to.matrix(2, 3), move |v| {
                v[0].iter().map(|&lane| converted(lane, from, to)).collect()
            });
        }
    }
    table.case(&format!("conversions_wrap_round_and_saturate_with_{}", SCALARS[index]))
}

fn bitcasts(index: usize) -> Case {
    let mut table = Table::default();
    // naga changes the width of lanes only between f16 and 32 bits.
    let is_allowed = |&(from, to): &(Scalar, Scalar)| match (from, to) {
        (Bool, _) | (_, Bool) => false,
        (F16, other) | (other, F16) => other.bytes() <= 4,
        _ => from.bytes() == to.bytes(),
    };
    for (from, to) in pairs(index).filter(is_allowed) {
        let x = if from.is_float() { floats::edges(from) } else { integers::edges(from) };
        for bytes in (1..=4).map(|width| width * from.bytes()) {
            if bytes % to.bytes() == 0 && bytes / to.bytes() <= 4 {
                let (x, result) = (x.vector(bytes / from.bytes()), to.vector(bytes / to.bytes()));
                table.whole("bitcast<$>(a)", &[&x], result, move |v| reinterpreted(&v[0], from, to));
            }
        }
    }
    table.case(&format!("bitcasts_keep_every_bit_with_{}", SCALARS[index]))
}

pub fn cases() -> Vec<Case> {
    (1..SCALARS.len()).flat_map(|index| [conversions(index), bitcasts(index)]).collect()
}

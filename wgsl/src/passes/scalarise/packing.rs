//! WGSL's formulas for what moves bits between lanes: packing, unpacking and `bitcast`. The first lane is lowest.

use naga::{Literal, MathFunction as M, Scalar};

use super::geometry::dot;
use crate::ir::{Block, Expr, Op, Type, bind, unsigned};

fn float(value: f32) -> Expr {
    Literal::F32(value).into()
}

/// The integer with so many low bits set.
fn ones(bits: u32) -> u32 {
    (1 << bits) - 1
}

/// Joins fields of `bits` bits each, which hold nothing above those.
fn join(fields: &[Expr], bits: u32) -> Expr {
    (1..).zip(&fields[1..]).fold(fields[0].clone(), |low, (at, field)| low | field << (at * bits))
}

fn pack(vector: &Expr, field: impl Fn(&Expr, u32) -> Expr) -> Vec<Expr> {
    let lanes = vector.scalars();
    let bits = 32 / lanes.len() as u32;
    let fields: Vec<_> = lanes.iter().map(|lane| field(lane, bits).convert(Scalar::U32) & ones(bits)).collect();
    vec![join(&fields, bits)]
}

/// Clamps a lane to between `least` and 1, and scales 1 to `most`.
fn quantise(lane: &Expr, least: f32, most: u32) -> Expr {
    let scaled = float(0.5) + float(most as f32) * lane.math(M::Clamp, &[float(least), float(1.0)]);
    Expr::new(Op::ConvertInRange, Type::Scalar(Scalar::I32), [scaled.math(M::Floor, &[])])
}

fn unsigned_fields(word: Expr, bits: u32) -> Vec<Expr> {
    (0..32 / bits).map(|at| &word >> (at * bits) & ones(bits)).collect()
}

fn signed_fields(word: Expr, bits: u32) -> Vec<Expr> {
    (1..=32 / bits).map(|at| (&word << (32 - at * bits)).convert(Scalar::I32) >> (32 - bits)).collect()
}

pub fn formula(function: M, operands: &[Expr], before: &mut Block) -> Option<Vec<Expr>> {
    let mut word = |at: usize| bind(before, &operands[at]);
    let bits = if matches!(function, M::Unpack2x16snorm | M::Unpack2x16unorm | M::Unpack2x16float) { 16 } else { 8 };
    let over = |field: &Expr, most: u32| field.convert(Scalar::F32) / float(most as f32);
    let fraction = |field: &Expr| over(field, ones(bits));
    let signed_fraction = |field: &Expr| over(field, ones(bits - 1)).math(M::Max, &[float(-1.0)]);
    let half = |field: &Expr| field.convert(Scalar::U16).bitcast(Scalar::F16).convert(Scalar::F32);
    let x = &operands[0];
    Some(match function {
        M::Pack4x8snorm | M::Pack2x16snorm => pack(x, |lane, bits| quantise(lane, -1.0, ones(bits - 1))),
        M::Pack4x8unorm | M::Pack2x16unorm => pack(x, |lane, bits| quantise(lane, 0.0, ones(bits))),
        M::Pack2x16float => pack(x, |lane, _| lane.convert(Scalar::F16).bitcast(Scalar::U16)),
        M::Pack4xI8 | M::Pack4xU8 => pack(x, |lane, _| lane.clone()),
        M::Pack4xI8Clamp => pack(x, |lane, _| lane.math(M::Clamp, &[-128, 127].map(|end| Literal::I32(end).into()))),
        M::Pack4xU8Clamp => pack(x, |lane, _| lane.math(M::Min, &[255.into()])),
        M::Unpack4x8snorm | M::Unpack2x16snorm => signed_fields(word(0), bits).iter().map(signed_fraction).collect(),
        M::Unpack4x8unorm | M::Unpack2x16unorm => unsigned_fields(word(0), bits).iter().map(fraction).collect(),
        M::Unpack2x16float => unsigned_fields(word(0), bits).iter().map(half).collect(),
        M::Unpack4xI8 => signed_fields(word(0), bits),
        M::Unpack4xU8 => unsigned_fields(word(0), bits),
        M::Dot4I8Packed => vec![dot(&signed_fields(word(0), bits), &signed_fields(word(1), bits))],
        M::Dot4U8Packed => vec![dot(&unsigned_fields(word(0), bits), &unsigned_fields(word(1), bits))],
        _ => return None,
    })
}

/// The lanes of type `to` that have the operand's bits.
pub fn bitcast(operand: &Expr, to: Scalar, before: &mut Block, has_half_words: bool) -> Vec<Expr> {
    let from = operand.scalar();
    if from.width == to.width {
        return operand.scalars().iter().map(|lane| lane.bitcast(to)).collect();
    }
    let operand = if from.width > to.width { bind(before, operand) } else { operand.clone() };
    let words: Vec<_> = operand.scalars().iter().map(|lane| lane.bitcast(unsigned(from))).collect();
    let piece = |word: &Expr, at: u8| match (from.width, to.width) {
        // Were the halves shifted out, NVIDIA's assembler would not see that joining them gives the word again.
        (4, 2) if has_half_words => Expr::new(Op::HalfWord(at.into()), Type::Scalar(Scalar::U16), [word.clone()]),
        _ => (word >> u32::from(8 * at * to.width)).convert(unsigned(to)),
    };
    let joined = |parts: &[Expr]| {
        join(&parts.iter().map(|part| part.convert(unsigned(to))).collect::<Vec<_>>(), 8 * u32::from(from.width))
    };
    let words: Vec<_> = if from.width > to.width {
        words.iter().flat_map(|word| (0..from.width / to.width).map(move |at| piece(word, at))).collect()
    } else {
        words.chunks((to.width / from.width).into()).map(joined).collect()
    };
    words.iter().map(|word| word.bitcast(to)).collect()
}

//! The functions that pack lanes into a `u32`, unpack them, or multiply them packed.

use crate::{
    accuracy::Interval,
    case::Case,
    forms::table::{Operand, Table},
    numbers::{F16, F32, I32, Number, U32},
};

fn pack(lanes: &[Number], field: impl Fn(Number) -> i128) -> Vec<i128> {
    let bits = 32 / lanes.len();
    vec![lanes.iter().rev().fold(0, |word, &lane| word << bits | field(lane) & ((1 << bits) - 1))]
}

fn unpack(word: Number, lanes: usize, signed: bool) -> impl Iterator<Item = i128> {
    let bits = 32 / lanes;
    (1..=lanes).map(move |lane| {
        let at_the_top = word.int() << (128 - lane * bits);
        if signed { at_the_top >> (128 - bits) } else { (at_the_top as u128 >> (128 - bits)) as i128 }
    })
}

pub fn cases() -> Vec<Case> {
    let mut table = Table::default();
    let words = [0, -1, 0x8080_8080, 0x7f7f_7f7f, 0x8000_7fff, 0x0102_03fe, 0x3c00_c100, 0x7bff_0400, 0x8001_81ff];
    let words = &Operand::ints(U32, &words);
    let reals = Operand::floats(F32, &[0.0, 1.0, -1.0, 0.25, -0.7, 2.0, -3.0, 0.001, 0.999, 1e30, -1e30]);
    let ties = Operand::floats(F32, &[0.5, -0.5]);
    for (form, lanes, signed, scale) in [
        ("4x8snorm", 4, true, 127.0),
        ("4x8unorm", 4, false, 255.0),
        ("2x16snorm", 2, true, 32767.0),
        ("2x16unorm", 2, false, 65535.0),
    ] {
        let least = if signed { -1.0 } else { 0.0 };
        for (x, note) in [(&reals, ""), (&ties, " /* ties */")] {
            table.whole(&format!("pack{form}(a){note}"), &[&x.vector(lanes)], U32, move |v| {
                pack(&v[0], |lane| (0.5 + scale * lane.float().clamp(least, 1.0)).floor() as i128)
            });
        }
        table.whole(&format!("unpack{form}(a)"), &[words], F32.vector(lanes), move |v| {
            let real = |field| Interval::point(F32, (field as f64 / scale).max(-1.0)).ulps(3.0);
            unpack(v[0][0], lanes, signed).map(real).collect()
        });
    }

    let halves = Operand::floats(F32, &[0.0, 1.0, -2.5, 65504.0, -0.333251953125, 0.5_f64.powi(14), 1025.0]);
    table.whole("pack2x16float(a)", &[&halves.vector(2)], U32, |v| {
        pack(&v[0], |lane| half::f16::from_f64(lane.float()).to_bits().into())
    });
    table.whole("unpack2x16float(a)", &[words], F32.vector(2), |v| {
        U32.encode(v[0][0]).chunks(2).map(|bytes| Interval::point(F16, F16.decode(bytes).float())).collect()
    });

    for (letter, int, least, greatest) in [('I', I32, -128, 127), ('U', U32, 0, 255)] {
        let x = &Operand::ints(int, &[0, 1, -1, 127, 128, -128, -129, 255, 256, 0x1234_5678, 1 << 31]).vector(4);
        let bytes = move |word| unpack(word, 4, int.is_signed());
        table.whole(&format!("pack4x{letter}8(a)"), &[x], U32, |v| pack(&v[0], Number::int));
        table.whole(&format!("pack4x{letter}8Clamp(a)"), &[x], U32, move |v| {
            pack(&v[0], |lane| lane.int().clamp(least, greatest))
        });
        table.whole(&format!("unpack4x{letter}8(a)"), &[words], int.vector(4), move |v| bytes(v[0][0]).collect());
        table.whole(&format!("dot4{letter}8Packed(a, b)"), &[words, words], int, move |v| {
            vec![bytes(v[0][0]).zip(bytes(v[1][0])).map(|(a, b)| a * b).sum::<i128>()]
        });
    }
    vec![table.case("packing_rounds_clamps_and_puts_the_first_lane_lowest")]
}

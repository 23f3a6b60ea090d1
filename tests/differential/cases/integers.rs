//! Operators and built-in functions on integers of every width, and on booleans.

use crate::{
    case::Case,
    forms::table::{Operand, Table},
    numbers::{Bool, INTEGERS, Scalar, U32},
};

/// Both ends of the type, the middle of the unsigned one, and mixed bits.
pub fn edges(int: Scalar) -> Operand {
    let (top, half) = (1 << (int.bits() - 1), 1 << (int.bits() / 2));
    let mixed = [0x1234_5678_9abc_def1, 0xfedc_ba98_7654_3210];
    Operand::ints(int, &[0, 1, -1, 2, top, -2, 7, top - 1, -7, top + 1, half, half - 1, 100, mixed[0], mixed[1]])
}

pub fn booleans() -> Operand {
    Operand::ints(Bool, &[0, 0, 0, 0, 1, 0, 1, 1, 1, 1])
}

type Binary<R> = fn(i128, i128) -> R;

fn operators(int: Scalar) -> Case {
    let (mut table, x) = (Table::default(), &edges(int));
    // MIN / -1 wraps to MIN, which is the dividend that WGSL asks for.
    let arithmetic: [(&str, Binary<i128>); 5] = [
        ("a + b", |a, b| a + b),
        ("a - b", |a, b| a - b),
        ("a * b", i128::wrapping_mul),
        ("a / b", |a, b| a.checked_div(b).unwrap_or(a)),
        ("a % b", |a, b| a.checked_rem(b).unwrap_or(0)),
    ];
    for (expression, reference) in arithmetic {
        table.lanewise(expression, &[x, x], int, move |v| reference(v[0].int(), v[1].int()));
        table.whole(expression, &[&x.vector(2), x], int.vector(2), move |v| {
            v[0].iter().map(|a| reference(a.int(), v[1][0].int())).collect()
        });
        table.whole(expression, &[x, &x.vector(3)], int.vector(3), move |v| {
            v[1].iter().map(|b| reference(v[0][0].int(), b.int())).collect()
        });
    }
    let others: [(&str, Binary<i128>); 5] = [
        ("a & b", |a, b| a & b),
        ("a | b", |a, b| a | b),
        ("a ^ b", |a, b| a ^ b),
        ("min(a, b)", i128::min),
        ("max(a, b)", i128::max),
    ];
    for (expression, reference) in others {
        table.lanewise(expression, &[x, x], int, move |v| reference(v[0].int(), v[1].int()));
    }
    let comparisons: [(&str, Binary<bool>); 6] = [
        ("a == b", |a, b| a == b),
        ("a != b", |a, b| a != b),
        ("a < b", |a, b| a < b),
        ("a <= b", |a, b| a <= b),
        ("a > b", |a, b| a > b),
        ("a >= b", |a, b| a >= b),
    ];
    for (expression, reference) in comparisons {
        table.lanewise(expression, &[x, x], Bool, move |v| reference(v[0].int(), v[1].int()));
    }

    // C promotes narrow operands and takes it that signed ones never overflow. These show either.
    table.lanewise("(a + b) < (a)", &[x, x], Bool, move |v| int.wrap(v[0].int() + v[1].int()) < v[0].int());
    table.lanewise(&format!("a * b / {int}(3)"), &[x, x], int, move |v| {
        int.wrap(v[0].int().wrapping_mul(v[1].int())) / 3
    });
    table.lanewise("~a == b", &[x, x], Bool, move |v| int.wrap(!v[0].int()) == v[1].int());

    let bits = i128::from(int.bits());
    let within = (Operand::ints(U32, &[0, 1, 5, bits - 1]), String::new());
    let past = (Operand::ints(U32, &[bits, bits + 1, 2 * bits + 3, 255, -1]), format!(" /* past {bits} bits */"));
    for (amounts, note) in [&within, &past] {
        table.lanewise(&format!("a << b{note}"), &[x, amounts], int, move |v| v[0].int() << (v[1].int() % bits));
        table.lanewise(&format!("a >> b{note}"), &[x, amounts], int, move |v| v[0].int() >> (v[1].int() % bits));
    }
    table.lanewise("~a", &[x], int, |v| !v[0].int());
    table.lanewise("abs(a)", &[x], int, |v| v[0].int().abs());
    if int.is_signed() {
        table.lanewise("-a", &[x], int, |v| -v[0].int());
        table.lanewise("-(-a) - -b", &[x, x], int, |v| v[0].int() + v[1].int());
        table.lanewise("sign(a)", &[x], int, |v| v[0].int().signum());
    }
    let limits = &Operand::ints(int, &[-7, 0, 100, int.range().1]);
    table.lanewise("clamp(a, b, c)", &[x, limits, limits], int, |v| v[0].int().max(v[1].int()).min(v[2].int()));
    for choice in [&booleans(), &booleans().scalar()] {
        table.lanewise("select(a, b, c)", &[x, limits, choice], int, |v| v[v[2].int() as usize]);
    }
    for width in 2..=4 {
        table.whole("dot(a, b)", &[&x.vector(width), &x.vector(width)], int, move |v| {
            vec![v[0].iter().zip(&v[1]).map(|(a, b)| int.wrap(a.int().wrapping_mul(b.int()))).sum::<i128>()]
        });
    }
    table.case(&format!("operators_wrap_and_never_trap_in_{int}"))
}

fn bit_functions(int: Scalar) -> Case {
    let (mut table, x, bits) = (Table::default(), &edges(int), int.bits());
    let pattern = move |value: i128| value as u128 & ((1 << bits) - 1);
    table.lanewise("countOneBits(a)", &[x], int, move |v| i128::from(pattern(v[0].int()).count_ones()));
    table.lanewise("countLeadingZeros(a)", &[x], int, move |v| {
        i128::from(pattern(v[0].int()).leading_zeros() - (128 - bits))
    });
    table.lanewise("countTrailingZeros(a)", &[x], int, move |v| i128::from(v[0].int().trailing_zeros().min(bits)));
    table.lanewise("reverseBits(a)", &[x], int, move |v| v[0].int().reverse_bits() >> (128 - bits));
    table.lanewise("firstTrailingBit(a)", &[x], int, |v| match v[0].int() {
        0 => -1,
        a => i128::from(a.trailing_zeros()),
    });
    // The highest bit that differs from the sign.
    table.lanewise("firstLeadingBit(a)", &[x], int, |v| {
        v[0].int().max(!v[0].int()).checked_ilog2().map_or(-1, i128::from)
    });

    let bits = i128::from(bits);
    let places = &Operand::ints(U32, &[0, 1, 5, bits - 1, bits, bits + 1, -1]).scalar();
    let field = move |offset: i128, count: i128| (offset.min(bits), count.min(bits - offset.min(bits)));
    table.lanewise("extractBits(a, b, c)", &[x, places, places], int, move |v| {
        let (offset, count) = field(v[1].int(), v[2].int());
        let taken = (v[0].int() >> offset) & ((1 << count) - 1);
        if int.is_signed() && count > 0 && taken >> (count - 1) == 1 { taken - (1 << count) } else { taken }
    });
    let few = &Operand::ints(int, &[0, -1, 0x1234_5678_9abc_def1]);
    table.lanewise("insertBits(a, b, c, d)", &[few, few, places, places], int, move |v| {
        let (offset, count) = field(v[2].int(), v[3].int());
        let mask = ((1 << count) - 1) << offset;
        v[0].int() & !mask | (v[1].int() << offset) & mask
    });
    table.case(&format!("bits_are_counted_and_moved_in_{int}"))
}

fn logic() -> Case {
    let (mut table, x) = (Table::default(), &booleans());
    table.lanewise("!a", &[x], Bool, |v| v[0].int() == 0);
    table.lanewise("a & b", &[x, x], Bool, |v| v[0].int() & v[1].int());
    table.lanewise("a | b", &[x, x], Bool, |v| v[0].int() | v[1].int());
    table.lanewise("a == b", &[x, x], Bool, |v| v[0] == v[1]);
    table.lanewise("a != b", &[x, x], Bool, |v| v[0] != v[1]);
    table.lanewise("select(a, b, c)", &[x, x, x], Bool, |v| v[v[2].int() as usize]);
    table.whole("a && b", &[x, x], Bool, |v| vec![v[0][0].int() & v[1][0].int()]);
    table.whole("a || b", &[x, x], Bool, |v| vec![v[0][0].int() | v[1][0].int()]);
    for width in 1..=4 {
        table.whole("all(a)", &[&x.vector(width)], Bool, |v| vec![v[0].iter().all(|lane| lane.int() == 1)]);
        table.whole("any(a)", &[&x.vector(width)], Bool, |v| vec![v[0].iter().any(|lane| lane.int() == 1)]);
    }
    table.case("booleans_follow_their_truth_tables")
}

pub fn cases() -> Vec<Case> {
    INTEGERS.into_iter().flat_map(|int| [operators(int), bit_functions(int)]).chain([logic()]).collect()
}

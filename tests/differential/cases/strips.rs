//! Loops that the C dialect runs in strips of invocations, and near misses. A twin in Rust gives each loop's result.

use crossflop_backends::Checks;

use crate::{
    case::{Case, Data, Program, words},
    numbers::Number,
};

const INVOCATIONS: u32 = 64;
const WORDS: u32 = 1024;
/// The shaders' `N` and `n`.
const N: u32 = 12;

/// What an invocation keeps of one loop.
type Twin = Box<dyn Fn(u32) -> u32 + Send + Sync>;

fn word(at: u32) -> u32 {
    assert!(at < WORDS);
    (at + 1).wrapping_mul(0x9e37_79b9) >> 12
}

/// `sum = sum * 3 + term`, for each term.
fn horner(first: u32, terms: impl IntoIterator<Item = u32>) -> u32 {
    terms.into_iter().fold(first, |sum, term| sum.wrapping_mul(3).wrapping_add(term))
}

fn case(name: &str, loops: &str, checks: Checks, twins: Vec<Twin>) -> Case {
    let data = vec![
        ("given", Data::words((0..WORDS).map(|at| word(at).cast_signed()))),
        ("out", Data::Poisoned(4 * INVOCATIONS as usize * twins.len())),
        ("n", Data::Value(N.to_le_bytes().into())),
    ];
    let name = format!("{name}{}", if checks == Checks::On { "" } else { "_without_checks" });
    let program = Program::new(&name, &[include_str!("wgsl/strips_common.wgsl"), loops].concat(), data);
    Case::new(Program { checks, ..program }, move |outputs, verdict| {
        for (at, found) in (0..).zip(words(&outputs["out"])) {
            let (nth, t, found) = (at / INVOCATIONS, at % INVOCATIONS, Number::Int(found.cast_unsigned().into()));
            verdict.compare(&format!("loop {nth}"), t, i128::from(twins[nth as usize](t)).into(), found);
        }
    })
}

fn block(t: u32) -> u32 {
    let product = |round, k, lane| word(t / 16 * 16 + t % 5 + round + k).wrapping_mul(word(64 * k + t % 16 * 4 + lane));
    let terms = itertools::iproduct!(0..2, 0..3, 0..4);
    terms.map(|(round, k, lane)| product(round, k, lane).wrapping_mul(2 * lane + 1)).fold(0, u32::wrapping_add)
}

fn branches(t: u32) -> u32 {
    let (mut sum, mut is_odd) = (t, false);
    for word in (0..N).map(|k| word(k * 64 + t)) {
        let (kind, folded) = match word % 4 {
            0 => (1, sum),
            1 => (2, horner(sum, [word]) ^ 5),
            _ => (3, horner(sum, [word])),
        };
        sum = if kind == 2 || is_odd { folded.wrapping_add(kind) } else { folded >> u32::from(kind == 3) };
        is_odd ^= sum % 2 == 1;
    }
    sum.wrapping_add(is_odd.into())
}

fn taken() -> Vec<Twin> {
    vec![
        Box::new(block),
        Box::new(|t| horner(0, (1..=N).map(|k| (word(k * 64 + t % 16 * 4 - 1) ^ word(t / 16)).wrapping_neg()))),
        Box::new(|t| {
            let product = |k| word(t % 16 + k + 32).wrapping_mul(word(k));
            horner(0, (0..N).map(|k| word(t % 16 * 17 + k).wrapping_add(product(k))))
        }),
        Box::new(|t| {
            let (a, b) = (0..=10).step_by(2).fold((t, 1), |(a, b), steps| (b, a + b + word(steps + t)));
            a * 7 + b + 10
        }),
        Box::new(branches),
        Box::new(|t| {
            let smalls = || (1..=N).map(|k| (k, word(k + t) % 16));
            let greatest = smalls().map(|(_, small)| (2 * small).abs_diff(t % 16)).max().unwrap();
            smalls().map(|(k, small)| k * small).sum::<u32>() * 64 + greatest
        }),
        Box::new(|t| {
            horner(0, (0..N).map(|k| 700 + k * 60 + t).map(|at| if at < WORDS { word(at) } else { 0 })).wrapping_add(N)
        }),
        Box::new(|t| horner(t, (0..10).map(|k| word(k + t % 16)))),
        Box::new(|t| horner(0, (t..t + N).filter(|&at| at > 0).map(|at| word(at - 1)))),
    ]
}

fn two_exits(t: u32) -> u32 {
    // The uniform value goes 1, 13, 26, 38, 76, 88, 176 and 188.
    [(1, 13), (26, 38), (76, 88), (176, 0)].into_iter().fold(t, |own, (early, late)| own * 3 + early + late) + 188
}

fn missed() -> Vec<Twin> {
    vec![
        Box::new(|t| horner(0, (0..N + t % 3).map(|k| word(k + t)))),
        Box::new(|t| horner(0, (0..N).filter(|_| t % 3 == 0).map(|k| word(k + t)))),
        Box::new(|t| {
            let next =
                |(sum, out): (u32, u32), k| (sum.wrapping_add(out), sum.wrapping_add(out).wrapping_add(word(k + t)));
            (0..N).fold((0, 1), next).1
        }),
        Box::new(|t| horner(0, (1..=3).flat_map(|rounds| (0..N).map(move |k| word(k + rounds * t))))),
        Box::new(|t| horner(0, (0..N).map(|k| word(k + 1 - t % 2))).wrapping_add(t)),
        Box::new(|t| horner(0, (t..t + N).map(|at| word(at / 16) + word(at % 16)))),
        Box::new(|t| horner(0, (2..N + 2).map(|k| word(k.wrapping_add_signed((t.cast_signed() - 32) / 16))))),
        Box::new(|t| horner(t, (1..N).map(|k| word(k + t) + N / k))),
        Box::new(|t| {
            let before = |last| horner(t, (0..=last).map(|k| word(k + t)));
            before(N) ^ (0..N).map(before).fold(0, u32::wrapping_add)
        }),
        Box::new(two_exits),
    ]
}

/// A loop for each of these indices. The bounds of a quotient or a remainder fall inside a strip in some.
fn indices() -> Case {
    // These are enough to pay for a transposed copy.
    const PASSES: u32 = 48;
    macro_rules! loops {
        ($t:ident, $k:ident: $($index:expr),* $(,)?) => {
            [$((stringify!($index), (|$t, $k| $index) as fn(u32, u32) -> u32)),*]
        };
    }
    let loops = loops!(t, k:
        (t + 8 * k) % 32,
        (t + 4 * k) % 32,
        (t + 16 * k + 16) / 32,
        (t + 16 * k + 12) / 16,
        (t + 8 * k) % 24,
        (t + 16 * k) / 48,
        ((2 * t + 1) & 63) + k,
        ((t << 2) >> 1) + 3 * k,
        (t >> 4) * k + (t & 15) * 8 + 5,
        (16 * k + 4 * t) / 4,
        100 - t + k,
        t / 4 + k,
    );
    let spell = |(nth, (index, _))| {
        format!(
            "{{ var s = 0u; for (var k = 0u; k < {PASSES}; k++) {{ s = s * 3 + table[{index}]; }} keep({nth}, s); }}\n"
        )
    };
    let body: String = loops.into_iter().enumerate().map(spell).collect();
    let twins = loops.map(|(_, index)| Box::new(move |t| horner(0, (0..PASSES).map(|k| word(index(t, k))))) as Twin);
    let source = format!("fn loops(t: u32, x: u32, y: u32) {{\nworkgroupBarrier();\n{body}}}");
    case("neighbours_index_alike_or_apart", &source, Checks::On, twins.into())
}

pub fn cases() -> Vec<Case> {
    let uniform = |checks| case("uniform_loops_accumulate", include_str!("wgsl/strips.wgsl"), checks, taken());
    let nearly =
        case("nearly_uniform_loops_accumulate", include_str!("wgsl/strips_missed.wgsl"), Checks::Off, missed());
    vec![uniform(Checks::On), uniform(Checks::Off), nearly, indices()]
}

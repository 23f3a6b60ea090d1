//! Every subgroup operation, on every type, and with only some invocations active.

use crate::{
    case::Case,
    forms::{
        script::script,
        subgroup::{Flow, Operation, Peers},
    },
    numbers::{F16, F32, F64, I16, I32, I64, Scalar, U16, U32, U64},
};

type Rows<'a> = &'a [(&'a str, fn(&Peers) -> Option<i128>)];

/// Mostly 1, so that a product over a whole subgroup fits an f16.
const FACTOR: &str = "(1 + i32(x == 1) - 2 * i32(x < 0))";

fn factor(x: i128) -> i128 {
    1 + i128::from(x == 1) - 2 * i128::from(x < 0)
}

fn ballot(peers: &Peers, word: i128, votes: fn(i128) -> bool) -> Option<i128> {
    let voters = peers.active.iter().filter(|&&(lane, x)| lane / 32 == word && votes(x));
    Some(voters.map(|(lane, _)| 1 << (lane % 32)).sum())
}

/// One of each kind, and what every flow tries. `T` is the type that they work in.
const BASIC: Rows = &[
    ("subgroupAdd(T(x))", |p| Some(p.all().sum())),
    ("subgroupExclusiveAdd(T(x))", |p| Some(p.below(p.lane).sum())),
    ("subgroupInclusiveMul(T(FACTOR))", |p| Some(p.below(p.lane + 1).map(factor).product())),
    ("subgroupMin(T(x + 20))", |p| p.all().min().map(|x| x + 20)),
    ("subgroupBroadcastFirst(T(x))", |p| p.all().next()),
    ("subgroupShuffleXor(T(x), 3u)", |p| p.at(p.lane ^ 3)),
];

const VOTES: Rows = &[
    ("subgroupAll(x > -10)", |p| Some(p.all().all(|x| x > -10).into())),
    ("subgroupAny(x == 1)", |p| Some(p.all().any(|x| x == 1).into())),
    ("subgroupBallot(x > 0).x", |p| ballot(p, 0, |x| x > 0)),
    ("subgroupBallot().x", |p| ballot(p, 0, |_| true)),
];

const OTHERS: Rows = &[
    ("subgroupMul(T(FACTOR))", |p| Some(p.all().map(factor).product())),
    ("subgroupMax(T(x + 20))", |p| p.all().max().map(|x| x + 20)),
    ("subgroupInclusiveAdd(T(x))", |p| Some(p.below(p.lane + 1).sum())),
    ("subgroupExclusiveMul(T(FACTOR))", |p| Some(p.below(p.lane).map(factor).product())),
    ("subgroupAdd(vec3(T(1), T(2), T(x))).z", |p| Some(p.all().sum())),
    ("subgroupBroadcast(T(x), 2u)", |p| p.at(2)),
    ("subgroupShuffle(vec2(T(1), T(x)), (lane * 3 + 1) % size).y", |p| p.at((p.lane * 3 + 1) % p.size)),
    ("subgroupShuffleUp(T(x), 2u)", |p| p.at(p.lane - 2)),
    ("subgroupShuffleDown(T(x), 3u)", |p| p.at(p.lane + 3)),
];

const QUADS: Rows = &[
    ("quadBroadcast(x, 2u)", |p| p.at(p.lane & !3 | 2)),
    ("quadSwapX(x)", |p| p.at(p.lane ^ 1)),
    ("quadSwapY(f32(x))", |p| p.at(p.lane ^ 2)),
    ("quadSwapDiagonal(vec2(0, x)).y", |p| p.at(p.lane ^ 3)),
];

const BITS: Rows = &[
    ("subgroupAnd(T(x | 0x70))", |p| p.all().map(|x| x | 0x70).reduce(|a, b| a & b)),
    ("subgroupOr(T(1) << u32(x + 11))", |p| p.all().map(|x| 1 << (x + 11)).reduce(|a, b| a | b)),
    ("subgroupXor(vec2(T(0), T(x))).y", |p| p.all().reduce(|a, b| a ^ b)),
];

const SIGNS: Rows = &[
    ("subgroupMin(x)", |p| p.all().min()),
    ("subgroupMax(x - 20)", |p| p.all().max().map(|x| x - 20)),
    ("subgroupMin(u32(x))", |p| p.all().map(|x| U32.wrap(x)).min()),
    ("subgroupMax(u32(x))", |p| p.all().map(|x| U32.wrap(x)).max()),
    ("subgroupMax(f32(x - 20))", |p| p.all().max().map(|x| x - 20)),
    ("subgroupAdd(x * 0x10000001)", |p| Some(p.all().sum::<i128>() * 0x1000_0001)),
    ("subgroupBallot(x > 0).y", |p| ballot(p, 1, |x| x > 0)),
    ("subgroupBallot(true).w", |p| ballot(p, 3, |_| true)),
];

const HIGH_WORDS: Rows = &[
    ("subgroupAdd(T(i64(x)) * T(0xffffffff)) >> 32", |p| Some((p.all().sum::<i128>() * 0xffff_ffff) >> 32)),
    ("subgroupShuffleXor(T(x) << 32, 1u) >> 32", |p| p.at(p.lane ^ 1)),
];

const UNIFORM: Flow = Flow { invocations: 64, statements: "OPERATIONS", together: |_, _| true };

const FLOWS: [(&str, Flow); 11] = [
    ("in_a_partial_subgroup", Flow { invocations: 43, ..UNIFORM }),
    ("in_a_called_function", Flow { statements: "operate(...);", ..UNIFORM }),
    (
        "after_an_early_return",
        Flow {
            statements: "if t % 5 == 0 || t > 50 { return; } OPERATIONS",
            together: |t, u| [t, u].iter().all(|t| t % 5 != 0 && *t <= 50),
            ..UNIFORM
        },
    ),
    (
        "in_both_arms_of_a_branch",
        Flow {
            statements: "if t % 3 == 0 { OPERATIONS } else { operate(...); }",
            together: |t, u| (t % 3 == 0) == (u % 3 == 0),
            ..UNIFORM
        },
    ),
    (
        "in_the_arms_of_a_switch",
        Flow {
            statements: "switch t % 3 { case 0u { operate(...); } case 1u {} default { OPERATIONS } }",
            together: |t, u| t % 3 != 1 && t % 3 == u % 3,
            ..UNIFORM
        },
    ),
    (
        "in_a_loop_that_invocations_leave_in_turn",
        Flow {
            statements: "for (var k = 0u; k < t % 5; k++) { OPERATIONS }",
            together: |t, u| t % 5 > 0 && u % 5 >= t % 5,
            ..UNIFORM
        },
    ),
    (
        "after_a_continue",
        Flow {
            statements: "for (var k = 0u; k < 3; k++) { if t % 3 != k { continue; } operate(...); }",
            together: |t, u| t % 3 == u % 3,
            ..UNIFORM
        },
    ),
    (
        "after_a_loop_of_uneven_length",
        Flow { statements: "while atomicAdd(&turns[t % 3], 1) < 40 + 9 * t {} OPERATIONS", ..UNIFORM },
    ),
    (
        "after_a_fight_over_an_atomic",
        Flow {
            statements: "loop { let old = atomicLoad(&turns[0]);
                           if atomicCompareExchangeWeak(&turns[0], old, old + 1).exchanged { break; } } OPERATIONS",
            ..UNIFORM
        },
    ),
    ("after_a_function_that_returns_early", Flow { statements: "dawdle(t); OPERATIONS", ..UNIFORM }),
    (
        "once_a_branch_has_joined",
        Flow { statements: "if t % 3 == 0 { operate(...); } workgroupBarrier(); OPERATIONS", ..UNIFORM },
    ),
];

fn operations(scalar: Scalar, rows: &[Rows]) -> Vec<Operation> {
    let spell = |text: &str| {
        let text = text.replace("FACTOR", FACTOR).replace("T(", &format!("{scalar}("));
        // Back through i16, so that a negative result reads the same as in the other types.
        if scalar == U16 { format!("i16({text})") } else { text }
    };
    rows.concat().into_iter().map(|(text, reference)| (spell(text), reference)).collect()
}

pub fn cases() -> Vec<Case> {
    let in_type = |scalar| {
        let rows: &[Rows] = match scalar {
            I32 | U32 => &[BASIC, OTHERS, BITS],
            I64 | U64 => &[BASIC, OTHERS, BITS, HIGH_WORDS],
            _ => &[BASIC, OTHERS],
        };
        UNIFORM.case(&format!("subgroups_compute_in_{scalar}"), operations(scalar, rows))
    };
    let mut cases = Vec::from([I32, U32, F32, F16, I16, U16, I64, U64, F64].map(in_type));
    cases.push(UNIFORM.case("subgroups_vote_and_heed_signs", operations(I32, &[VOTES, SIGNS])));
    cases.push(UNIFORM.case("subgroups_exchange_within_quads", operations(I32, &[QUADS])));
    cases.extend(
        FLOWS.map(|(name, flow)| flow.case(&format!("subgroups_work_{name}"), operations(I32, &[BASIC, VOTES]))),
    );
    cases.push(script("subgroups_meet_in_any_control_flow", include_str!("wgsl/subgroup_flow.wgsl"), Vec::new()));
    cases.push(script("a_subgroup_barrier_orders_memory", include_str!("wgsl/subgroup_barrier.wgsl"), Vec::new()));
    cases.push(script(
        "subgroups_divide_a_workgroup_of_three_dimensions",
        include_str!("wgsl/subgroup_block.wgsl"),
        Vec::new(),
    ));
    cases
}

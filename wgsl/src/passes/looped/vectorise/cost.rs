//! Guesses whether a loop that can be vectorised gains by it.

use naga::{MathFunction as M, Scalar};

use super::{graph::Kind, pass::Pass};
use crate::{
    ir::{Op, Space},
    passes::looped::interchange::SHORT,
};

const MOST_ACCUMULATORS: usize = 256;
/// A compiler takes too long over more.
const MOST_NODES: usize = 4096;
/// Every vector register is saved around a call. A pass needs so many operations for each to make up for that.
const OPERATIONS_FOR_A_CALL: usize = 8;
/// The passes that a loop is taken to have, if its test does not say.
const USUAL_PASSES: usize = 64;
/// The operations that a loop has to do for each scalar that it moves through the scratch, or copies.
const LEAST_OPERATIONS: usize = 4;
/// What a phase costs, as so many more scalars.
const PHASE_SCALARS: usize = 3;
/// A pass with so many operations for each scalar can afford to move them all through the scratch.
const LONG_PASS: usize = 16;

/// The constant that the loop's test compares with.
fn bound(pass: &Pass) -> Option<usize> {
    pass.needed_by([pass.goes_on]).into_iter().find_map(|id| {
        let node = &pass.graph[id];
        let is_comparison = matches!(node.kind, Kind::Operation(Op::Binary(_))) && node.scalar == Scalar::BOOL;
        let bound = pass.graph.constant(*node.operands.get(1).filter(|_| is_comparison)?)?;
        bound.try_into().ok().filter(|&bound| bound > 1)
    })
}

/// Whether C's library works the operation out, one lane at a time.
fn is_call(kind: &Kind) -> bool {
    let Kind::Operation(Op::Math(function)) = kind else { return false };
    matches!(function, M::Exp | M::Exp2 | M::Log | M::Log2 | M::Pow)
        || matches!(function, M::Sin | M::Cos | M::Tan | M::Asin | M::Acos | M::Atan | M::Atan2)
        || matches!(function, M::Sinh | M::Cosh | M::Tanh | M::Asinh | M::Acosh | M::Atanh)
}

/// `pass` is that of a single strip.
pub fn is_worthwhile(pass: &Pass, invocations: u32) -> bool {
    let nodes = || pass.live.iter().map(|&id| &pass.graph[id]);
    let held = nodes().filter(|node| node.is_varying && matches!(node.kind, Kind::Held { .. })).count();
    let operations = nodes().filter(|node| node.is_varying).count() - held;
    let calls = nodes().filter(|node| node.is_varying && is_call(&node.kind)).count();
    let copied = pass.copies.iter().map(|copy| (copy.scalars() / invocations) as usize).sum::<usize>();
    // A bound from which a counter goes down says nothing of the passes.
    let falls = |id| matches!(pass.graph[id].kind, Kind::Offsets(ref steps) if steps[0].cast_signed() < 0);
    let counts_down = pass.counters.iter().any(|counter| falls(counter.end));
    let passes = bound(pass).filter(|_| !counts_down).unwrap_or(USUAL_PASSES);

    // Long chains of arithmetic wait for each other in registers. After `interchange`, a processor overlaps the strips.
    let mut loaded = nodes().filter(|node| matches!(node.kind, Kind::Load { .. })).flat_map(|node| &node.variable);
    let suits_interchange =
        passes > SHORT as usize && operations >= LONG_PASS * held && loaded.all(|it| it.space == Space::Argument);
    (1..=MOST_ACCUMULATORS).contains(&pass.accumulators.len())
        && operations.saturating_mul(passes) >= LEAST_OPERATIONS * (held + copied + PHASE_SCALARS)
        && (OPERATIONS_FOR_A_CALL * calls..=MOST_NODES).contains(&operations)
        && !suits_interchange
}

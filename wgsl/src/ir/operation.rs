//! The kinds of built-in values, atomics and subgroup operations.

use naga::{CollectiveOperation, SubgroupOperation};

/// The invocations in a subgroup, on a target that has no subgroups of its own.
pub const EMULATED_SUBGROUP_SIZE: u32 = 32;

/// A function's key in its module. A function's id is greater than those of the functions that it calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub usize);

/// A `u32` that says where an invocation is. The number is an axis, from 0 for x to 2 for z.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuiltIn {
    LocalId(usize),
    WorkgroupId(usize),
    WorkgroupCount(usize),
    SubgroupSize,
    SubgroupLane,
    /// The counter of the enclosing phase's loop.
    PhaseIndex,
}

/// A relaxed read-modify-write. The order is that of a dialect's names for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicOp {
    Add,
    And,
    Or,
    Xor,
    Min,
    Max,
    Exchange,
    /// Takes the expected value before the new one.
    CompareExchange,
}

/// An operation on one operand from each active invocation of a subgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubgroupOp {
    /// A reduction or a scan.
    Combine(SubgroupOperation, CollectiveOperation),
    /// Gives the operand of the first active invocation.
    First,
    /// Gives the operand of the invocation whose lane is the second operand.
    Shuffle,
    /// Gives an integer with a bit set for each invocation whose operand is true.
    Ballot,
}

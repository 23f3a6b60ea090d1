//! Where invocations wait for each other: at barriers, at subgroup operations and at votes.

use crate::ir::{Barrier, Module, Op, Statement};

fn is_subgroup_operation(statement: &Statement) -> bool {
    matches!(statement, Statement::Barrier(Barrier::Subgroup)) || matches!(statement.operation(), Some(Op::Subgroup(_)))
}

/// Whether the statement itself makes invocations wait for each other.
pub fn synchronises(statement: &Statement) -> bool {
    matches!(statement, Statement::Barrier(_) | Statement::Vote(..)) || is_subgroup_operation(statement)
}

pub fn uses_subgroups(module: &Module) -> bool {
    module.bodies().flatten().any(|statement| statement.any(&is_subgroup_operation))
}

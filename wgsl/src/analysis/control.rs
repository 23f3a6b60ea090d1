//! Control flow: the jumps that may leave a statement, and where invocations may part or wait for each other.

use std::collections::BTreeSet;

use naga::Barrier;

use crate::ir::{FunctionId, Module, Op, Statement, descendants};

/// Whether a `Break`, a `Continue` or a `Return`, whichever `jump` is, may leave the statement.
pub fn is_left_by(statement: &Statement, jump: &Statement) -> bool {
    use Statement::{Break, Continue, Inlined, Loop, Return, Switch};
    match (statement, jump) {
        (Break, Break) | (Continue, Continue) | (Return(_), Return(_)) => true,
        (Loop { .. }, Break | Continue) | (Switch { .. }, Break) | (Inlined(_), Return(_)) => false,
        _ => statement.blocks().into_iter().flatten().any(|inner| is_left_by(inner, jump)),
    }
}

/// Whether the only way out of a statement is to the next one.
pub fn has_single_exit(statement: &Statement) -> bool {
    ![Statement::Break, Statement::Continue, Statement::Return(None)].iter().any(|jump| is_left_by(statement, jump))
}

pub fn is_subgroup_operation(statement: &Statement) -> bool {
    matches!(statement, Statement::Barrier(Barrier::SUB_GROUP))
        || matches!(statement.operation(), Some(Op::Subgroup(_)))
}

/// Whether the statement itself makes invocations wait for each other.
pub fn synchronises(statement: &Statement) -> bool {
    matches!(statement, Statement::Barrier(_) | Statement::Vote(..)) || is_subgroup_operation(statement)
}

/// Whether the statement itself may send invocations different ways.
pub fn branches(statement: &Statement) -> bool {
    matches!(statement, Statement::If { .. } | Statement::Switch { .. } | Statement::Loop { .. })
}

/// Applies a test of statements through calls as well.
pub struct Search {
    test: fn(&Statement) -> bool,
    pub functions: BTreeSet<FunctionId>,
}

impl Search {
    /// One sweep is enough, because a function comes after those that it calls.
    pub fn new(module: &Module, test: fn(&Statement) -> bool) -> Self {
        let mut search = Self { test, functions: BTreeSet::new() };
        for (&id, function) in &module.functions {
            if descendants(&function.body).any(|statement| search.finds_at(statement)) {
                search.functions.insert(id);
            }
        }
        search
    }

    pub fn finds_at(&self, statement: &Statement) -> bool {
        (self.test)(statement) || matches!(statement.operation(), Some(Op::Call(id, _)) if self.functions.contains(id))
    }

    pub fn finds_within(&self, statement: &Statement) -> bool {
        statement.any(|inner| self.finds_at(inner))
    }
}

//! Where invocations wait for each other, at barriers, subgroup operations and votes, and where they may part.

use std::collections::BTreeSet;

use naga::Barrier;

use crate::ir::{FunctionId, Module, Op, Statement, descendants};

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

/// Applies one of these tests through calls as well.
pub struct Search {
    test: fn(&Statement) -> bool,
    /// The functions in which the search succeeds.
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

    /// Whether the statement itself passes the test, or calls a function in which one does.
    pub fn finds_at(&self, statement: &Statement) -> bool {
        (self.test)(statement) || matches!(statement.operation(), Some(Op::Call(id, _)) if self.functions.contains(id))
    }

    pub fn finds_within(&self, statement: &Statement) -> bool {
        statement.any(|inner| self.finds_at(inner))
    }
}

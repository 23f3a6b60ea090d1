//! Finds statements of some kind, looking through calls as well.

use std::collections::BTreeSet;

use crate::ir::{FunctionId, Module, Statement};

/// A test of statements, with the functions in which some statement passes it.
pub struct Search {
    test: fn(&Statement) -> bool,
    functions: BTreeSet<FunctionId>,
}

impl Search {
    /// One sweep is enough, because a function comes after those that it calls.
    pub fn new(module: &Module, test: fn(&Statement) -> bool) -> Self {
        let mut search = Self { test, functions: BTreeSet::new() };
        for (&id, function) in &module.functions {
            if function.body.iter().any(|statement| search.finds_within(statement)) {
                search.functions.insert(id);
            }
        }
        search
    }

    pub fn finds_in_function(&self, id: FunctionId) -> bool {
        self.functions.contains(&id)
    }

    /// Whether the statement itself passes the test, or calls a function in which one does.
    pub fn finds_at(&self, statement: &Statement) -> bool {
        (self.test)(statement) || statement.callee().is_some_and(|callee| self.finds_in_function(callee))
    }

    /// Whether the search succeeds at the statement, or at any depth inside it.
    pub fn finds_within(&self, statement: &Statement) -> bool {
        statement.any(&|inner| self.finds_at(inner))
    }
}

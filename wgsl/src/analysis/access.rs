//! Which variables a block reads and writes.
//!
//! A variable counts as a whole: a store to one element writes the array, and needs its earlier value for the rest.
//! A place that is passed by reference counts as both read and written, whatever the callee does with it.

use std::{collections::HashMap, slice};

use crate::ir::{Expr, Op, Statement, Variable, descendants};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// Whether the value from before the block may matter. It does not if the block begins by replacing all of it.
    pub is_live_in: bool,
    pub is_written: bool,
}

pub type Accesses = HashMap<Variable, Access>;

/// Only a variable's first access decides whether it is live.
fn note(found: &mut Accesses, variable: &Variable, is_live_in: bool, is_written: bool) {
    found.entry(variable.clone()).or_insert(Access { is_live_in, is_written }).is_written |= is_written;
}

/// `is_written` says whether the expression's user may write it, if it is a place.
fn note_expression(found: &mut Accesses, expression: &Expr, is_written: bool) {
    if let Some(variable) = expression.root() {
        note(found, variable, true, is_written && expression.is_place());
    }
    let writes_operands = !matches!(expression.op, Op::Load | Op::Part(_) | Op::Index);
    expression.operands.iter().for_each(|operand| note_expression(found, operand, writes_operands));
}

/// The variables and named values that the block mentions in its expressions.
pub fn accesses(block: &[Statement]) -> Accesses {
    let mut found = Accesses::new();
    for outermost in block {
        // Only a store that is under no condition is sure to replace its variable.
        if let Statement::Store { place, value } = outermost
            && let Op::Variable(variable) = &place.op
        {
            note_expression(&mut found, value, false);
            note(&mut found, variable, false, true);
        }
        // The only place that is a whole expression of a statement is that of a store.
        let expressions = descendants(slice::from_ref(outermost)).flat_map(Statement::expressions);
        expressions.for_each(|expression| note_expression(&mut found, expression, true));
    }
    found
}

/// Whether the block itself takes a value from the variable, by a load or an atomic. Its callees are not searched.
pub fn loads_from(block: &[Statement], variable: &Variable) -> bool {
    let loads = |it: &Expr| {
        matches!(it.op, Op::Load | Op::Atomic(_) | Op::CooperativeLoad { .. })
            && it.operands[0].root() == Some(variable)
    };
    descendants(block).any(|statement| statement.evaluates(loads))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{FunctionId, Space, Type};

    #[test]
    fn a_variable_is_live_unless_all_of_it_is_first_replaced_under_no_condition() {
        let names = ["replaced", "read", "updated", "guarded", "partial", "passed"];
        let variables = names.map(|name| Variable::generated(name, Type::array(Type::U32, 2), Space::Private));
        let [replaced, read, updated, guarded, partial, passed] = variables.each_ref().map(Expr::from);
        let found = accesses(&[
            Statement::store(&replaced, read.load()),
            Statement::store(&updated, updated.load()),
            Statement::store(guarded, replaced.load()).when(true.into()),
            Statement::store(partial.part(0), 1),
            Statement::effect(Op::Call(FunctionId(0), Default::default()), [passed.part(1)]),
        ]);
        let found = variables.map(|variable| found[&variable]);
        assert_eq!(found.map(|it| it.is_live_in), [false, true, true, true, true, true]);
        assert_eq!(found.map(|it| it.is_written), [true, false, true, true, true, true]);
    }
}

//! Which variables a block reads and writes.
//!
//! A variable counts as a whole: a store to one element writes the array, and needs its earlier value for the rest.
//! A place that is passed by reference counts as both read and written, whatever the callee does with it.

use std::collections::HashMap;

use crate::ir::{Expr, Op, Statement, Variable};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// Whether the value from before the block may matter. It does not if the block begins by replacing all of it.
    pub is_live_in: bool,
    pub is_written: bool,
}

#[derive(Default)]
struct Accesses(HashMap<Variable, Access>);

impl Accesses {
    /// Only a variable's first access decides whether it is live.
    fn note(&mut self, variable: &Variable, is_live_in: bool) -> &mut Access {
        self.0.entry(variable.clone()).or_insert(Access { is_live_in, is_written: false })
    }

    fn write(&mut self, place: &Expr) {
        if let Some(variable) = place.root().filter(|_| place.is_place()) {
            self.note(variable, true).is_written = true;
        }
    }

    fn expression(&mut self, expression: &Expr) {
        match &expression.op {
            Op::Variable(variable) => _ = self.note(variable, true),
            Op::Load | Op::Part(_) | Op::Index => {}
            _ => expression.operands.iter().for_each(|operand| self.write(operand)),
        }
        expression.operands.iter().for_each(|operand| self.expression(operand));
    }
}

/// The variables and named values that the block mentions in its expressions.
pub fn accesses(block: &[Statement]) -> HashMap<Variable, Access> {
    let mut accesses = Accesses::default();
    for outermost in block {
        // Only a store that is under no condition is sure to replace its variable.
        if let Statement::Store { place, value } = outermost
            && let Op::Variable(variable) = &place.op
        {
            accesses.expression(value);
            accesses.note(variable, false);
        }
        outermost.walk(&mut |statement| {
            statement.expressions().into_iter().for_each(|expression| accesses.expression(expression));
            if let Statement::Store { place, .. } = statement {
                accesses.write(place);
            }
        });
    }
    accesses.0
}

/// Whether the block itself takes a value from the variable, by a load or an atomic. Its callees are not searched.
pub fn loads_from(block: &[Statement], variable: &Variable) -> bool {
    let loads = |it: &Expr| {
        matches!(it.op, Op::Load | Op::Atomic(_) | Op::CooperativeLoad { .. })
            && it.operands[0].root() == Some(variable)
    };
    block.iter().any(|statement| statement.any_expression(&loads))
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
            Statement::Evaluate(Expr::new(Op::Call(FunctionId(0)), Type::Void, [passed.part(1)])),
        ]);
        let found = variables.map(|variable| found[&variable]);
        assert_eq!(found.map(|it| it.is_live_in), [false, true, true, true, true, true]);
        assert_eq!(found.map(|it| it.is_written), [true, false, true, true, true, true]);
    }
}

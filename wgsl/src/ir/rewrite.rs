//! The edits that passes are built from.

use std::{collections::HashMap, mem::take};

use super::{Block, Declaration, Expr, Op, Space, Statement, Type, Variable};

/// Lets `edit` change each statement, innermost first. What it appends to its block runs just before the statement.
pub fn statements(block: &mut Block, edit: &mut impl FnMut(&mut Statement, &mut Block)) {
    for mut statement in take(block) {
        statement.blocks_mut().into_iter().for_each(|inner| statements(inner, edit));
        edit(&mut statement, block);
        block.push(statement);
    }
}

/// Replaces each expression, operands first. What `edit` appends to its block runs just before the statement.
///
/// If `edit` makes a composition of which a part is then taken, it is shown that part a second time.
pub fn expressions(block: &mut Block, edit: &mut impl FnMut(Expr, &mut Block) -> Expr) {
    fn tree(root: &Expr, before: &mut Block, edit: &mut impl FnMut(Expr, &mut Block) -> Expr) -> Expr {
        let operands = root.operands.iter().map(|operand| tree(operand, before, edit)).collect();
        edit(root.with_operands(operands), before)
    }
    statements(block, &mut |statement, before| {
        statement.expressions_mut().into_iter().for_each(|root| *root = tree(root, before, edit));
    });
}

pub fn substitute(block: &mut Block, replacements: &HashMap<Variable, Expr>) {
    statements(block, &mut |statement, _| {
        statement.expressions_mut().into_iter().for_each(|root| *root = substituted(root, replacements));
    });
}

pub fn substituted(expression: &Expr, replacements: &HashMap<Variable, Expr>) -> Expr {
    let replaced = expression.variable().and_then(|variable| replacements.get(variable)).cloned();
    let operands = || expression.operands.iter().map(|operand| substituted(operand, replacements)).collect();
    replaced.unwrap_or_else(|| expression.with_operands(operands()))
}

/// Drops the statements that fail the test, at any depth.
pub fn retain(block: &mut Block, test: &impl Fn(&Statement) -> bool) {
    block.retain(test);
    block.iter_mut().flat_map(Statement::blocks_mut).for_each(|inner| retain(inner, test));
}

impl Statement {
    /// A copy of the statement, in which each block is what `make` makes of the original's.
    pub fn with_blocks(&self, mut make: impl FnMut(&[Self]) -> Block) -> Self {
        let mut copy = self.clone();
        copy.blocks_mut().into_iter().zip(self.blocks()).for_each(|(new, old)| *new = make(old));
        copy
    }
}

/// A copy of a block, with new variables for those that it declares, and with these replacements for others.
pub fn instantiate(block: &[Statement], mut replacements: HashMap<Variable, Expr>) -> Block {
    let mut copy = block.to_vec();
    statements(&mut copy, &mut |statement, _| {
        if let Statement::Declare(variable, _) = statement {
            let new = Variable::from(Declaration::clone(variable));
            replacements.insert(variable.clone(), (&new).into());
            *variable = new;
        }
    });
    substitute(&mut copy, &replacements);
    copy
}

/// Whether an expression costs nothing to repeat, and has the same value wherever it stands.
fn is_trivial(expression: &Expr) -> bool {
    match expression.op {
        Op::Variable(_) => true,
        Op::Part(_) => is_trivial(&expression.operands[0]),
        _ => expression.is_constant(),
    }
}

/// Evaluates an expression at the end of `block`, and gives one that is free to repeat later. For a place, that
/// means evaluating its indices.
pub fn bind(block: &mut Block, expression: &Expr) -> Expr {
    if is_trivial(expression) {
        return expression.clone();
    }
    if expression.is_place() {
        return expression.with_operands(expression.operands.iter().map(|operand| bind(block, operand)).collect());
    }
    let value = Variable::generated("t", expression.ty.clone(), Space::Value);
    block.push(Statement::Declare(value.clone(), Some(expression.clone())));
    (&value).into()
}

/// Makes each `return` in a function's body store its value in a new variable, which is for the caller to declare.
pub fn store_result(body: &mut Block, ty: &Type) -> Option<Variable> {
    if matches!(ty, Type::Void) {
        return None;
    }
    let result = Variable::generated("result", ty.clone(), Space::Private);
    statements(body, &mut |statement, before| {
        if let Statement::Return(value) = statement {
            before.extend(value.take().map(|value| Statement::store(&result, value)));
        }
    });
    Some(result)
}

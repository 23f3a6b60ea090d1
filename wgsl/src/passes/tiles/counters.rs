//! Finds a loop's induction variables: the integers that each pass changes by the same step.

use std::collections::HashSet;

use naga::{BinaryOperator as B, UnaryOperator};

use crate::{
    analysis::{declared, stored, stores, symbolic::is_word},
    ir::{Expr, Op, Space, Statement, Variable},
};

/// Each counter with its step, which may be evaluated before the loop. `every_pass` is the part of the loop that no
/// `continue` skips.
pub fn counters(whole: &[Statement], every_pass: &[Statement]) -> Vec<(Variable, Expr)> {
    let changing: HashSet<_> = declared(whole).chain(stored(whole, Space::Private)).collect();
    let may_change = |it: &Expr| match &it.op {
        Op::Variable(variable) => {
            changing.contains(variable) || matches!(variable.space, Space::Workgroup | Space::Buffer { writable: true })
        }
        op => matches!(op, Op::Index),
    };
    let counter = |statement: &Statement| {
        let Statement::Store { place, value } = statement else { return None };
        let variable = place.variable().filter(|it| it.space == Space::Private && is_word(&it.ty))?;
        let is_old = |it: &Expr| matches!(it.op, Op::Load) && it.operands[0].variable() == Some(variable);
        let step = match (&value.op, &value.operands[..]) {
            (Op::Binary(B::Add), [old, step]) | (Op::Binary(B::Add), [step, old]) if is_old(old) => step.clone(),
            (Op::Binary(B::Subtract), [old, step]) if is_old(old) => step.unary(UnaryOperator::Negate),
            _ => return None,
        };
        let is_only_store = || stores(whole, Space::Private).filter(|it| it.root() == Some(variable)).count() == 1;
        (!step.any(&may_change) && is_only_store()).then(|| (variable.clone(), step))
    };
    every_pass.iter().filter_map(counter).collect()
}

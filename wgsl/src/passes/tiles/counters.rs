//! Finds a loop's induction variables: the integers that each pass changes by the same step.

use std::collections::{HashMap, HashSet};

use naga::{BinaryOperator as B, Literal, UnaryOperator};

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

/// The name that a loop's body begins with, if that counts its passes from zero. `before` is what precedes the loop in
/// its block, and no `continue` may skip any of the body.
pub fn pass_of<'a>(
    body: &'a [Statement],
    before: &[Statement],
    mentions: &HashMap<&Variable, usize>,
) -> Option<&'a Variable> {
    let Statement::Declare(pass, Some(Expr { op: Op::Load, operands, .. })) = body.first()? else { return None };
    let (count, is) =
        (operands[0].variable()?, |it: &Expr, number| matches!(it.op, Op::Literal(Literal::U32(it)) if it == number));
    let starts = |it: &Statement| matches!(it, Statement::Declare(it, Some(first)) if it == count && is(first, 0));
    let steps = |it: &Statement| {
        matches!(it, Statement::Store { place, value: Expr { op: Op::Binary(B::Add), operands, .. } }
            if place.variable() == Some(count) && operands[0].variable() == Some(pass) && is(&operands[1], 1))
    };
    (before.iter().rev().any(starts) && body.iter().any(steps) && mentions[count] == 2).then_some(pass)
}

//! Brings a subgroup together again after a branch, on a target that need not do so by itself.
//!
//! A subgroup operation acts on the invocations that reach it together. WGSL promises that all that enter a statement
//! with a single exit also leave it together, and NVIDIA's GPUs promise that only where they are told to wait. So such
//! a statement notes which invocations enter it, and waits for those at its end. None of them can be missing, since
//! the statement has no other exit.
//!
//! A branch that the whole subgroup takes alike gets a wait too. Code with no barrier or subgroup operation in it gets
//! one only around its outermost statement.

use std::mem::take;

use crate::{
    analysis::{Search, branches, has_single_exit, synchronises},
    ir::{Block, Expr, Module, Op, Statement, Type, bind},
};

/// `ends_in_wait` says that the block is the `else` of a chain of branches, for the whole of which one wait does.
fn add_waits(block: &mut Block, branching: &Search, synchronising: &Search, ends_in_wait: bool) {
    let mut statements = take(block).into_iter().peekable();
    while let Some(mut statement) = statements.next() {
        let may_diverge = branching.finds_at(&statement) && has_single_exit(&statement);
        let is_if = matches!(statement, Statement::If { .. });
        if !may_diverge || synchronising.finds_within(&statement) {
            for (at, inner) in statement.blocks_mut().into_iter().enumerate() {
                add_waits(inner, branching, synchronising, may_diverge && is_if && at == 1);
            }
        }
        if may_diverge && !(is_if && ends_in_wait && statements.peek().is_none()) {
            let entered = bind(block, &Expr::new(Op::ActiveLanes, Type::U32, []));
            block.extend([statement, Statement::effect(Op::WaitForLanes, [entered])]);
        } else {
            block.push(statement);
        }
    }
}

pub fn run(module: &mut Module) {
    let branching = Search::new(module, branches);
    let synchronising = Search::new(module, synchronises);
    let functions = module.functions.iter_mut().filter(|(id, _)| synchronising.functions.contains(id));
    functions.for_each(|(_, function)| add_waits(&mut function.body, &branching, &synchronising, false));
    module.kernels.iter_mut().for_each(|kernel| add_waits(&mut kernel.body, &branching, &synchronising, false));
}

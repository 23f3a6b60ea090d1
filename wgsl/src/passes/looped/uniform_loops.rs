//! Makes a loop with a barrier the workgroup's own, if all invocations come to it and leave it together.
//!
//! Such a loop needs no mask: each test that ends it becomes a vote whose outcome is that of any one invocation. A
//! constant condition around a barrier is decided here too.
//!
//! A loop with a `continue`, a `return`, or a `break` under more than its own test is left to be masked, and so is a
//! barrier under any other condition.

use std::mem::take;

use naga::Literal;

use crate::{
    analysis::{Divergence, has_single_exit, synchronises},
    ir::{Block, Expr, Kernel, Op, Quorum, Statement},
};

/// Gives `None` if anything else can leave the loop or skip some of it.
fn append(block: &[Statement], pass: &mut Block) -> Option<()> {
    for statement in block {
        match statement {
            _ if has_single_exit(statement) => pass.push(statement.clone()),
            Statement::Block(inner) => append(inner, pass)?,
            Statement::If { condition, accept, reject } => match (&accept[..], &reject[..]) {
                ([], [Statement::Break]) => pass.push(Statement::Vote(Quorum::Uniform, condition.clone())),
                ([Statement::Break], []) => pass.push(Statement::Vote(Quorum::Uniform, !condition.clone())),
                _ => return None,
            },
            _ => return None,
        }
    }
    Some(())
}

/// Whether the statement is a loop that all invocations go round together.
pub fn is_uniform_loop(statement: &Statement, divergence: &Divergence) -> bool {
    matches!(statement, Statement::Loop { .. })
        && statement.blocks().into_iter().flatten().next().is_some_and(|first| divergence.is_reached_by_all(first))
}

/// One pass of a uniform loop, with a vote for each of its exits.
pub fn with_votes(uniform_loop: &Statement) -> Option<Block> {
    let mut pass = Block::new();
    uniform_loop.blocks().into_iter().try_for_each(|block| append(block, &mut pass))?;
    Some(pass)
}

/// Statements are replaced where they lie, so those still to come keep their addresses.
fn convert(block: &mut Block, divergence: &Divergence) {
    for statement in block.iter_mut().filter(|it| it.any(synchronises)) {
        let is_uniform = is_uniform_loop(statement, divergence);
        statement.blocks_mut().into_iter().for_each(|inner| convert(inner, divergence));
        if let Statement::If { condition: Expr { op: Op::Literal(Literal::Bool(holds)), .. }, accept, reject } =
            statement
        {
            *statement = Statement::Block(take(if *holds { accept } else { reject }));
        } else if is_uniform && let Some(pass) = with_votes(statement) {
            *statement = Statement::WorkgroupLoop(pass);
        }
    }
}

pub fn run(kernel: &mut Kernel) {
    let divergence = Divergence::new(&kernel.body);
    convert(&mut kernel.body, &divergence);
}

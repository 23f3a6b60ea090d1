//! Makes a kernel one function with as little nesting as it can have, so that the passes on tiles see through helpers.
//!
//! Every call is inlined, and plain blocks are joined with those around them, which is sound since no two variables are
//! the same. Where an arm of a branch always returns, what follows the branch moves into the other arm, so that an
//! inlined function needs no jump. A `return` inside a loop stays one.

use std::{collections::BTreeMap, mem::take};

use crate::{
    analysis::is_left_by,
    error::Refusal,
    ir::{Block, Function, FunctionId, Statement},
    passes::inline::{Budget, inline},
};

const BUDGET: Budget =
    Budget { counts: |_| true, what: "with its calls inlined, the kernel has more than 10,000 statements" };

fn always_returns(block: &[Statement]) -> bool {
    match block.last() {
        Some(Statement::If { accept, reject, .. }) => always_returns(accept) && always_returns(reject),
        last => matches!(last, Some(Statement::Return(_))),
    }
}

/// Gives whether the end of the block could take the place of every `return`.
fn remove_returns(block: &mut Block) -> bool {
    let Some(at) = block.iter().position(|it| is_left_by(it, &Statement::Return(None))) else { return true };
    let rest = block.split_off(at + 1);
    match &mut block[at] {
        Statement::Return(_) => block.pop().is_some(),
        Statement::If { accept, reject, .. } => {
            match (always_returns(accept), always_returns(reject)) {
                (true, true) => {}
                (true, false) => reject.extend(rest),
                (false, true) => accept.extend(rest),
                (false, false) if rest.is_empty() => {}
                (false, false) => return false,
            }
            remove_returns(accept) && remove_returns(reject)
        }
        _ => false,
    }
}

fn join(block: &mut Block) {
    for mut statement in take(block) {
        statement.blocks_mut().into_iter().for_each(join);
        match statement {
            Statement::Block(inner) => block.extend(inner),
            Statement::Inlined(ref inner) => {
                let mut plain = inner.clone();
                block.extend(if remove_returns(&mut plain) { plain } else { vec![statement] });
            }
            Statement::Loop { body, continuing } if !body.iter().any(|it| is_left_by(it, &Statement::Continue)) => {
                block.push(Statement::Loop { body: [body, continuing].concat(), continuing: Vec::new() });
            }
            _ => block.push(statement),
        }
    }
}

pub fn run(body: &mut Block, functions: &BTreeMap<FunctionId, Function>) -> Result<(), Refusal> {
    inline(body, functions, &BUDGET, &mut 0)?;
    join(body);
    Ok(())
}

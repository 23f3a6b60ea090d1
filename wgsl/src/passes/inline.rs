//! Inlines each function in which invocations synchronise, so that all of a kernel's barriers are in its own body.
//!
//! WGSL has no recursion, so this ends. Arguments are evaluated once, before the body, and each copy of a body has
//! variables of its own. The kernel's own body is marked as inlined too, because its `return` will end only one
//! invocation's part in a loop over them all.
//!
//! Other functions stay functions, and the target's compiler inlines them.

use std::{collections::BTreeMap, mem::take};

use crate::{
    analysis::{Search, synchronises},
    error::Refusal,
    ir::{Block, Expr, Function, FunctionId, Module, Op, Statement, bind, rewrite},
};

/// Keeps functions that each call the next twice from filling the memory.
pub struct Budget {
    /// Chooses the statements of which a kernel may have [`MOST_STATEMENTS`].
    pub counts: fn(&Statement) -> bool,
    pub what: &'static str,
}

const MOST_STATEMENTS: usize = 10_000;
const BARRIERS: Budget = Budget {
    counts: synchronises,
    what: "a kernel with more than 10,000 barriers and subgroup operations, call by call,",
};

/// Inlines the calls of these functions. `spent` counts the budget's statements in the kernel so far.
pub fn inline(
    block: &mut Block,
    functions: &BTreeMap<FunctionId, Function>,
    budget: &Budget,
    spent: &mut usize,
) -> Result<(), Refusal> {
    for mut statement in take(block) {
        *spent += usize::from((budget.counts)(&statement));
        statement.blocks_mut().into_iter().try_for_each(|inner| inline(inner, functions, budget, spent))?;
        if let Statement::Declare(_, Some(call)) | Statement::Evaluate(call) = &mut statement
            && let Op::Call(callee, span) = call.op
            && let Some(callee) = functions.get(&callee)
        {
            if *spent >= MOST_STATEMENTS {
                return Err(Refusal { span, what: budget.what });
            }
            let arguments = call.operands.iter().map(|argument| bind(block, argument));
            let mut body =
                rewrite::instantiate(&callee.body, callee.parameters.iter().cloned().zip(arguments).collect());
            let result = rewrite::store_result(&mut body, &callee.result);
            inline(&mut body, functions, budget, spent)?;
            block.extend(result.iter().map(Statement::zeroed).chain([Statement::Inlined(body)]));
            let Some(result) = result else { continue };
            *call = Expr::from(&result).load();
        }
        block.push(statement);
    }
    Ok(())
}

pub fn run(module: &mut Module) -> Result<(), Refusal> {
    let search = Search::new(module, synchronises);
    let (inlined, kept) = take(&mut module.functions).into_iter().partition(|(id, _)| search.functions.contains(id));
    module.functions = kept;
    for kernel in &mut module.kernels {
        inline(&mut kernel.body, &inlined, &BARRIERS, &mut 0)?;
        kernel.body = vec![Statement::Inlined(take(&mut kernel.body))];
    }
    Ok(())
}

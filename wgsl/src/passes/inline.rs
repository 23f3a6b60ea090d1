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
const MOST_BARRIERS: usize = 10_000;

struct Inliner<'a> {
    functions: &'a BTreeMap<FunctionId, Function>,
    /// The barriers and subgroup operations in the kernel so far.
    barriers: usize,
}

impl Inliner<'_> {
    /// Appends a callee's body to `block`, and gives what stands for the call's result.
    fn call(&mut self, call: &Expr, callee: &Function, block: &mut Block) -> Result<Option<Expr>, Refusal> {
        if self.barriers >= MOST_BARRIERS {
            let what = "a kernel with more than 10,000 barriers and subgroup operations, call by call,";
            return Err(Refusal { span: call.span, what });
        }
        let arguments = call.operands.iter().map(|argument| bind(block, argument));
        let mut body = rewrite::instantiate(&callee.body, callee.parameters.iter().cloned().zip(arguments).collect());
        let result = rewrite::store_result(&mut body, &callee.result);
        self.block(&mut body)?;
        block.extend(result.iter().map(Statement::zeroed).chain([Statement::Inlined(body)]));
        Ok(result.map(|result| Expr::from(&result).load()))
    }

    fn block(&mut self, block: &mut Block) -> Result<(), Refusal> {
        for mut statement in take(block) {
            self.barriers += usize::from(synchronises(&statement));
            statement.blocks_mut().into_iter().try_for_each(|inner| self.block(inner))?;
            if let Statement::Declare(_, Some(call)) | Statement::Evaluate(call) = &mut statement
                && let Op::Call(callee) = call.op
                && let Some(callee) = self.functions.get(&callee)
            {
                let Some(result) = self.call(call, callee, block)? else { continue };
                *call = result;
            }
            block.push(statement);
        }
        Ok(())
    }
}

pub fn run(module: &mut Module) -> Result<(), Refusal> {
    let search = Search::new(module, synchronises);
    let (inlined, kept) = take(&mut module.functions).into_iter().partition(|(id, _)| search.functions.contains(id));
    module.functions = kept;
    for kernel in &mut module.kernels {
        Inliner { functions: &inlined, barriers: 0 }.block(&mut kernel.body)?;
        kernel.body = vec![Statement::Inlined(take(&mut kernel.body))];
    }
    Ok(())
}

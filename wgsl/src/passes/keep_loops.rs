//! Keeps a C++ compiler from deleting a loop that never ends.
//!
//! C++ lets a compiler assume that a loop with no effect ends, and draw conclusions that remove bounds checks. So each
//! loop begins with an operation that counts as an effect and does nothing. A loop that plainly ends gets one too.

use crate::ir::{Block, Expr, Module, Op, Statement, Type, rewrite};

pub fn run(module: &mut Module) {
    let mut keep = |mut statement: Statement, block: &mut Block| {
        if let Statement::Loop { body, .. } = &mut statement {
            body.insert(0, Statement::Evaluate(Expr::new(Op::KeepLoop, Type::Void, [])));
        }
        block.push(statement);
    };
    module.bodies_mut().for_each(|body| rewrite::statements(body, &mut keep));
}

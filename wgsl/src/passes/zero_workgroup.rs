//! Makes workgroup memory start as zeroes, as WGSL promises.
//!
//! Each invocation clears its share of each variable before anything else, and a barrier follows. A variable that the
//! shader always writes before reading is cleared all the same.

use naga::Barrier;

use crate::ir::{Expr, Kernel, Op, Statement};

/// Where one thread runs the whole workgroup, the declarations do the clearing.
pub fn run(kernel: &mut Kernel, is_one_thread: bool) {
    let first = kernel.local_index();
    let step = Expr::from(kernel.invocations());
    let mut prologue = Vec::new();
    for declaration in &mut kernel.shared {
        let Statement::Declare(variable, _) = &*declaration else { continue };
        if is_one_thread {
            *declaration = Statement::zeroed(variable);
        } else {
            prologue.push(Statement::effect(Op::Clear, [variable.into(), first.clone(), step.clone()]));
        }
    }
    if !prologue.is_empty() {
        prologue.push(Statement::Barrier(Barrier::WORK_GROUP));
        kernel.body.splice(..0, prologue);
    }
}

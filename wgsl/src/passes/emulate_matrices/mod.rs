//! Gives cooperative matrices to a target that has no matrix units, as arrays in each lane and loops over them.
//!
//! Each of a subgroup's 32 lanes owns a block of 2 × 4 elements of a matrix. Of the sums it holds that block alone. Of
//! A it holds the block's two rows whole, and of B its four columns, which is all that the block of a product depends
//! on. No operation changes a matrix's role, so lanes never have to exchange anything. Factors are held as f32, in
//! which the product of two f16 is exact.
//!
//! A lane stores only the block that it owns. Since it loads more of a factor than that, the subgroup waits before and
//! after the store of one. So a matrix needs no barrier between a load and a store of the same role at the same place,
//! as on matrix units. Any other reuse of memory needs one, as under Vulkan.
//!
//! The pass is for checking a shader's results, and does nothing for speed.

mod operations;
mod retype;

use std::mem::take;

use self::{operations::Lane, retype::Retyper};
use crate::{
    Checks,
    analysis::Search,
    dialect::Dialect,
    ir::{Block, BuiltIn, Expr, Module, Op, Space, Statement, Type, Variable, rewrite},
};

fn moves_a_matrix(statement: &Statement) -> bool {
    statement.evaluates(|it| matches!(it.op, Op::CooperativeLoad { .. } | Op::CooperativeStore { .. }))
}

fn has_matrices(module: &Module, retyper: &mut Retyper) -> bool {
    // A named value or a variable starts from an expression of its type.
    let parameters = module.functions.values().flat_map(|function| &function.parameters);
    parameters.map(Expr::from).any(|it| retyper.changes(&it))
        || module.statements().flat_map(Statement::expressions).any(|it| retyper.changes(it))
}

/// `movers` are the functions that take the lane after their other parameters.
fn emulate(body: &mut Block, lane: &Lane, movers: &Search) {
    rewrite::statements(body, &mut |statement, _| {
        if let Statement::Declare(_, Some(call)) | Statement::Evaluate(call) = statement
            && matches!(call.op, Op::Call(callee, _) if movers.functions.contains(&callee))
        {
            *call = call.with_operands([&call.operands[..], std::slice::from_ref(&lane.id)].concat());
        }
    });
    rewrite::expressions(body, &mut |expression, before| lane.evaluate(expression, before));
    rewrite::statements(body, &mut |statement, _| {
        if let Statement::Evaluate(store @ Expr { op: Op::CooperativeStore { row_major }, .. }) = &*statement {
            *statement = Statement::Block(lane.store(&store.operands, *row_major));
        }
    });
}

pub fn run(module: &mut Module, dialect: &Dialect, checks: Checks) {
    let mut retyper = Retyper::default();
    if dialect.matrix_units().is_some() || !has_matrices(module, &mut retyper) {
        return;
    }
    let movers = Search::new(module, moves_a_matrix);
    for (id, function) in &mut module.functions {
        // Where a workgroup is loops, only a kernel's own body knows which invocation it is.
        let lane = Variable::generated("lane", Type::U32, Space::Value);
        emulate(&mut function.body, &Lane { id: (&lane).into(), checks }, &movers);
        function.parameters = take(&mut function.parameters).iter().map(|it| retyper.variable(it)).collect();
        function.parameters.extend(movers.functions.contains(id).then_some(lane));
        function.result = retyper.ty(&function.result);
    }
    for kernel in &mut module.kernels {
        emulate(&mut kernel.body, &Lane { id: BuiltIn::SubgroupLane.into(), checks }, &movers);
    }
    module.bodies_mut().for_each(|body| retyper.block(body));
}

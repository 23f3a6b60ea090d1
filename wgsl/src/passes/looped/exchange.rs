//! Turns subgroup operations into exchanges through memory, for a target that runs a workgroup as phases.
//!
//! A subgroup is 32 neighbouring invocations. Each active one leaves its operand in an array. After a barrier, a
//! shuffle reads another's element. For the other operations a phase over the subgroups first replaces the operands by
//! the results. Each operation has arrays of its own, so the next one cannot overwrite what is still to be read.
//!
//! The kernel must have been masked, so that every invocation comes to every operation.

use std::mem::take;

use naga::{Barrier, CollectiveOperation, MathFunction, Scalar, SubgroupOperation};

use crate::ir::{
    Block, BuiltIn, EMULATED_SUBGROUP_SIZE as SIZE, Expr, Kernel, Name, Op, Phase, Statement, SubgroupOp, Type, rewrite,
};

/// Has each invocation for which `condition` holds store a value in a new array, and gives the array.
fn publish(kernel: &mut Kernel, value: &Expr, condition: &Expr, block: &mut Block) -> Expr {
    // A byte among words would quadruple the vectors of a loop.
    let value = if value.scalar() == Scalar::BOOL { value.convert(Scalar::U32) } else { value.clone() };
    let array =
        kernel.allocate(Name::Generated("slots".into()), Type::array(value.ty.clone(), kernel.emulated_lanes()));
    let store = Statement::store(array.index(BuiltIn::PhaseIndex.into()), value);
    block.push(if condition.is_constant() { store } else { store.when(condition.clone()) });
    array
}

/// A phase in which each subgroup's elements of the arrays become its results.
fn combine(invocations: u32, op: SubgroupOp, arrays: &[Expr], present: &Expr) -> Statement {
    let first = Expr::from(SIZE) * BuiltIn::PhaseIndex;
    let count = match invocations {
        all if all.is_multiple_of(SIZE) => SIZE.into(),
        all => (Expr::from(all) - &first).math(MathFunction::Min, &[SIZE.into()]),
    };
    let operands = |array: &Expr| [array.index(first.clone()), present.index(first.clone()), count.clone()];
    let body = arrays.iter().map(|array| Statement::effect(Op::SubgroupInMemory(op), operands(array))).collect();
    Statement::Phase(Phase { count: invocations.div_ceil(SIZE), body, is_interchanged: false })
}

fn exchange(kernel: &mut Kernel, operation: Expr, block: &mut Block) -> Expr {
    let (&Op::Subgroup(op), [value, .., is_active]) = (&operation.op, &operation.operands[..]) else {
        return operation;
    };
    let union = SubgroupOp::Combine(SubgroupOperation::Or, CollectiveOperation::Reduce);
    let (op, value) = match op {
        SubgroupOp::Ballot => (union, value.convert(Scalar::U32) << BuiltIn::SubgroupLane),
        _ => (op, value.clone()),
    };
    let arrays: Vec<_> = value.scalars().iter().map(|lane| publish(kernel, lane, is_active, block)).collect();
    let mut source = Expr::from(BuiltIn::PhaseIndex);
    if op == SubgroupOp::Shuffle {
        block.push(Statement::Barrier(Barrier::WORK_GROUP));
        source = source - BuiltIn::SubgroupLane + &operation.operands[1] % SIZE;
    } else {
        let present = publish(kernel, is_active, &true.into(), block);
        block.push(combine(kernel.invocations(), op, &arrays, &present));
    }
    let mut lanes = arrays.iter().map(|array| array.index(source.clone()).load().convert(operation.scalar()));
    let result = Expr::from_scalars(&operation.ty, &mut lanes);
    if is_active.is_constant() { result } else { is_active.select(result, Expr::zero(&operation.ty)) }
}

pub fn run(kernel: &mut Kernel) {
    let mut body = take(&mut kernel.body);
    rewrite::expressions(&mut body, &mut |expression, before| exchange(kernel, expression, before));
    kernel.body = body;
}

//! Turns atomic loads and stores in buffers into read-modify-writes, for a target that has no others.
//!
//! An `or` with 0 gives the value and leaves it as it is, and an exchange stores one. Workgroup memory is left alone,
//! since a volatile access is atomic within a workgroup on every target.

use crate::ir::{AtomicOp, Block, Expr, Op, Space, Statement, Type, rewrite};

fn is_atomic_in_buffer(place: &Expr) -> bool {
    matches!((&place.ty, place.space()), (Type::Atomic(_), Space::Buffer { .. }))
}

fn modify(op: AtomicOp, place: &Expr, value: Expr) -> Expr {
    Expr::new(Op::Atomic(op), value.ty.clone(), [place.clone(), value])
}

pub fn run(body: &mut Block) {
    rewrite::expressions(body, &mut |expression, _| match (&expression.op, &expression.operands[..]) {
        (Op::Load, [place]) if is_atomic_in_buffer(place) => modify(AtomicOp::Or, place, Expr::zero(&place.ty)),
        _ => expression,
    });
    rewrite::statements(body, &mut |statement, _| {
        if let Statement::Store { place, value } = statement
            && is_atomic_in_buffer(place)
        {
            *statement = Statement::Evaluate(modify(AtomicOp::Exchange, place, value.clone()));
        }
    });
}

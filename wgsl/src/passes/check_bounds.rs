//! Bounds checks: keeps every access inside its variable.
//!
//! An index past a fixed length is clamped to the last element, as in naga's own output. Past the end of a
//! runtime-sized array, a store or an atomic does nothing and a load gives zero, as on most GPUs. WGSL allows clamping
//! there too, but many shaders count on a grid that is larger than their data doing no harm. A place has at most one
//! runtime-sized array on its path, so one test guards each access.
//!
//! No check is left out for being redundant, except that of element 0, which every binding has.

use naga::{BinaryOperator, MathFunction, Scalar};

use crate::ir::{Block, Expr, Op, Statement, Type, bind, rewrite};

fn length(array: &Expr) -> Expr {
    match array.ty.part_count() {
        Some(count) => count.into(),
        None => array.root().and_then(|it| it.length.as_ref()).expect("a runtime-sized array is in a buffer").into(),
    }
}

/// What has to hold for a place to be used, if it lies in a runtime-sized array.
fn guard(place: &Expr, hides_lengths: bool) -> Option<Expr> {
    let (Op::Part(_) | Op::Index, [base, ..]) = (&place.op, &place.operands[..]) else { return None };
    if !matches!(base.ty, Type::Array(_, None)) {
        return guard(base, hides_lengths);
    }
    let (index, length) = match place.op {
        Op::Part(0) => return None,
        Op::Part(at) if hides_lengths => (at.into(), Expr::new(Op::Opaque, Type::U32, [length(base)])),
        Op::Part(at) => (at.into(), length(base)),
        _ => (place.operands[1].clone(), length(base)),
    };
    Some(index.binary(BinaryOperator::Less, length))
}

fn check(expression: Expr, before: &mut Block, hides_lengths: bool) -> Expr {
    let x = &expression.operands;
    let or_zero = |place, value: Expr| match guard(place, hides_lengths) {
        Some(is_inside) => is_inside.select(value.clone(), Expr::zero(&value.ty)),
        None => value,
    };
    match expression.op {
        Op::Index => {
            // A negative index becomes a large one.
            let index = x[1].convert(Scalar::U32);
            x[0].index(match x[0].ty.part_count() {
                Some(count) => index.math(MathFunction::Min, &[(count - 1).into()]),
                None => bind(before, &index),
            })
        }
        Op::Load | Op::Atomic(_) => or_zero(&x[0], expression.clone()),
        Op::CooperativeLoad { .. } | Op::CooperativeStore { .. } => {
            expression.with_operands([x, &[or_zero(&x[0], length(&x[0]))][..]].concat())
        }
        _ => expression,
    }
}

/// `hides_lengths` is for a compiler that is slow over tests of one length against many constants.
pub fn run(body: &mut Block, hides_lengths: bool) {
    rewrite::expressions(body, &mut |expression, before| check(expression, before, hides_lengths));
    rewrite::statements(body, &mut |statement, _| {
        if let Statement::Store { place, .. } = statement
            && let Some(is_inside) = guard(place, hides_lengths)
        {
            *statement = statement.clone().when(is_inside);
        }
    });
}

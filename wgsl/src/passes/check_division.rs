//! Gives integer division by zero, and of the least value by -1, the results that WGSL defines.
//!
//! In both cases the quotient is the dividend and the remainder is 0, which is what a divisor of 1 gives. A literal
//! divisor that is neither 0 nor -1 needs no check. The operands must have been scalarised.

use naga::{BinaryOperator as B, Literal, ScalarKind};

use crate::ir::{Block, Expr, Op, bind, rewrite};

fn check(expression: Expr, before: &mut Block) -> Expr {
    let (Op::Binary(B::Divide | B::Modulo), [dividend, divisor]) = (&expression.op, &expression.operands[..]) else {
        return expression;
    };
    let scalar = expression.scalar();
    if scalar.kind == ScalarKind::Float || matches!(divisor.op, Op::Literal(Literal::U32(1..) | Literal::I32(1..))) {
        return expression;
    }
    let (mut dividend, divisor) = (dividend.clone(), bind(before, divisor));
    let [zero, one] = [0, 1].map(|value| Expr::number(value, scalar));
    let mut is_undefined = divisor.binary(B::Equal, &zero);
    if scalar.kind == ScalarKind::Sint {
        dividend = bind(before, &dividend);
        let is_least = dividend.binary(B::Equal, &one << (8 * u32::from(scalar.width) - 1));
        is_undefined = is_undefined | is_least & divisor.binary(B::Equal, !zero);
    }
    expression.with_operands(vec![dividend, is_undefined.select(one, divisor)])
}

pub fn run(body: &mut Block) {
    rewrite::expressions(body, &mut check);
}

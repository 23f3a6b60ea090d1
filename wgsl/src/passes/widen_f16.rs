//! Does arithmetic on f16 in f32, where the target has no instruction for it.
//!
//! f32 has more than twice the precision of f16, so for `+`, `-`, `*` and `/`, rounding twice gives the same as
//! rounding once. Other functions stay within WGSL's accuracy. Each result is narrowed again at once: a chain of
//! operations is not kept in f32. The operands must have been scalarised.

use naga::{BinaryOperator as B, MathFunction, Scalar};

use crate::ir::{Block, Expr, Op, Type, rewrite};

fn is_f16(expression: &Expr) -> bool {
    matches!(expression.ty, Type::Scalar(Scalar::F16))
}

/// PTX has a sum, a difference, a product and a fused multiply-add of f16.
pub fn run(body: &mut Block, has_ptx: bool) {
    rewrite::expressions(body, &mut |expression, _| match expression.op {
        Op::Binary(B::Add | B::Subtract | B::Multiply) | Op::Math(MathFunction::Fma) if has_ptx => expression,
        Op::Binary(_) | Op::Math(_) if is_f16(&expression.operands[0]) => {
            let wide = |operand: &Expr| if is_f16(operand) { operand.convert(Scalar::F32) } else { operand.clone() };
            let ty = if is_f16(&expression) { Type::Scalar(Scalar::F32) } else { expression.ty.clone() };
            let operands: Vec<_> = expression.operands.iter().map(wide).collect();
            Expr::new(expression.op.clone(), ty, operands).convert(expression.scalar())
        }
        _ => expression,
    });
}

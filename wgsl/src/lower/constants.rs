//! Lowers the expressions that naga has evaluated in advance. A constant array or struct becomes a table.

use std::iter;

use itertools::Itertools;
use naga::{Arena, Expression};

use super::types::Types;
use crate::{
    error::Refusal,
    ir::{Expr, Name, Op, Type},
};

pub type Lowered = Result<Expr, Refusal>;

fn as_table(name: Name, value: Expr) -> Expr {
    match value.ty.clone() {
        ty @ (Type::Array(..) | Type::Struct(_)) => Expr::new(Op::Table(name, value.into()), ty, []),
        _ => value,
    }
}

/// Lowers the constants in an arena, and refuses the rest. A function's arena needs the `global` one, lowered.
pub fn of_arena(arena: &Arena<Expression>, types: &Types, global: Option<&[Lowered]>) -> Vec<Lowered> {
    let constant = |expression: &Expression, earlier: &[Lowered]| match *expression {
        Expression::Literal(literal) => Ok(literal.into()),
        Expression::ZeroValue(ty) => Ok(Expr::zero(&types.get(ty)?)),
        Expression::Constant(handle) => {
            let declared = &types.module.constants[handle];
            Ok(as_table((&declared.name).into(), global.unwrap_or(earlier)[declared.init.index()].clone()?))
        }
        Expression::Splat { size, value } => {
            let lane = earlier[value.index()].clone()?;
            Ok(Expr::from_scalars(&Type::Vector(size as u32, lane.scalar()), &mut iter::repeat(lane)))
        }
        Expression::Compose { ty, ref components } => {
            let parts: Vec<_> = components.iter().map(|part| earlier[part.index()].clone()).try_collect()?;
            Ok(match types.get(ty)? {
                ty if ty.scalar().is_some() => Expr::from_scalars(&ty, &mut parts.iter().flat_map(Expr::scalars)),
                ty => as_table(Name::Generated("table".into()), Expr::new(Op::Compose, ty, parts)),
            })
        }
        _ => Err("this expression".into()),
    };
    let mut values = Vec::new();
    arena.iter().for_each(|(_, expression)| values.push(constant(expression, &values)));
    values
}

//! Lowers the expressions that naga has evaluated in advance. A constant array or struct becomes a [`Table`].

use std::{iter, rc::Rc};

use naga::{Arena, Constant, Expression, Handle, Module};

use super::types::Types;
use crate::ir::{Expr, Name, Op, Table, Type};

fn as_table(name: Name, value: Expr) -> Expr {
    match value.ty {
        Type::Array(..) | Type::Struct(_) => {
            Expr::new(Op::Table(Rc::new(Table { name, value: value.clone() })), value.ty.clone(), [])
        }
        _ => value,
    }
}

/// The value of each expression in an arena, where that is constant.
pub type Constants = Vec<Option<Expr>>;

/// `declared` gives the value of a `const` declaration, and sees the values that the arena has had so far.
pub fn of_arena(
    arena: &Arena<Expression>,
    types: &Types,
    declared: impl Fn(Handle<Constant>, &Constants) -> Option<Expr>,
) -> Constants {
    let constant = |expression: &Expression, earlier: &Constants| match *expression {
        Expression::Literal(literal) => Some(literal.into()),
        Expression::ZeroValue(ty) => Some(Expr::zero(&types.get(ty).ok()?)),
        Expression::Constant(it) => declared(it, earlier),
        Expression::Splat { size, value } => {
            let lane = earlier[value.index()].clone()?;
            Some(Expr::from_scalars(&Type::Vector(size as u32, lane.scalar()), &mut iter::repeat(lane)))
        }
        Expression::Compose { ty, ref components } => {
            let parts: Vec<_> = components.iter().map(|part| earlier[part.index()].clone()).collect::<Option<_>>()?;
            Some(match types.get(ty).ok()? {
                ty if ty.scalar().is_some() => Expr::from_scalars(&ty, &mut parts.iter().flat_map(Expr::scalars)),
                ty => as_table(Name::Generated("table".into()), Expr::new(Op::Compose, ty, parts)),
            })
        }
        _ => None,
    };
    let mut values = Constants::new();
    arena.iter().for_each(|(_, expression)| values.push(constant(expression, &values)));
    values
}

/// The values of the module's own expressions, and those of its `const` declarations.
pub fn of_module(module: &Module, types: &Types) -> (Constants, Constants) {
    let initial = |it: &Constant, values: &Constants| values[it.init.index()].clone();
    let values = of_arena(&module.global_expressions, types, |it, earlier| initial(&module.constants[it], earlier));
    let declared = module.constants.iter().map(|(_, it)| Some(as_table((&it.name).into(), initial(it, &values)?)));
    let declared = declared.collect();
    (values, declared)
}

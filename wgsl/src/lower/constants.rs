//! Lowers the expressions that naga has evaluated in advance. A constant array or struct becomes a [`Table`].

use std::{iter, rc::Rc};

use naga::{Arena, Expression, Module};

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

/// Lowers one expression, if it is constant. `earlier` has the answers for those before it in its arena.
fn constant(
    expression: &Expression,
    types: &Types,
    earlier: &[Option<Expr>],
    named: impl Fn(naga::Handle<naga::Constant>) -> Option<Expr>,
) -> Option<Expr> {
    match *expression {
        Expression::Literal(literal) => Some(literal.into()),
        Expression::ZeroValue(ty) => Some(Expr::zero(&types.get(ty).ok()?)),
        Expression::Constant(it) => named(it),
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
    }
}

/// The module's constants.
pub struct Constants {
    /// The value of each of the module's own expressions.
    pub global: Vec<Option<Expr>>,
    /// The value of each `const` declaration.
    named: Vec<Option<Expr>>,
}

impl Constants {
    pub fn new(module: &Module, types: &Types) -> Self {
        let mut global: Vec<Option<Expr>> = Vec::new();
        for (_, expression) in module.global_expressions.iter() {
            global.push(constant(expression, types, &global, |it| global[module.constants[it].init.index()].clone()));
        }
        let name = |(_, it): (_, &naga::Constant)| Some(as_table((&it.name).into(), global[it.init.index()].clone()?));
        Self { named: module.constants.iter().map(name).collect(), global }
    }

    /// The value of each of a function's expressions, where that is constant.
    pub fn in_function(&self, expressions: &Arena<Expression>, types: &Types) -> Vec<Option<Expr>> {
        let mut values = Vec::new();
        for (_, expression) in expressions.iter() {
            values.push(constant(expression, types, &values, |it| self.named[it.index()].clone()));
        }
        values
    }
}

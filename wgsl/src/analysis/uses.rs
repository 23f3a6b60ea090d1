//! The places in a block where variables are used.

use std::collections::HashMap;

use itertools::Itertools;

use crate::ir::{Expr, Space, Statement, Variable, descendants};

/// Each node of the expressions of a block, at any depth, in the order of the text.
pub fn nodes(block: &[Statement]) -> impl Iterator<Item = &Expr> {
    descendants(block).flat_map(Statement::expressions).flat_map(Expr::nodes)
}

/// The operations that take a place in the variable. A store counts as its place.
pub fn uses<'a>(block: &'a [Statement], variable: &'a Variable) -> impl Iterator<Item = &'a Expr> {
    let is_inside = move |it: &Expr| it.root() == Some(variable);
    descendants(block).flat_map(Statement::expressions).flat_map(move |root| {
        let operations = root.nodes().filter(move |it| !it.is_place() && it.operands.iter().any(is_inside));
        Some(root).filter(|it| is_inside(it)).into_iter().chain(operations)
    })
}

/// How often each variable and named value is mentioned. That is the number of a variable's [`uses`].
pub fn mentions(block: &[Statement]) -> HashMap<&Variable, usize> {
    nodes(block).filter_map(Expr::variable).counts()
}

/// The places in an address space that the block's stores have.
pub fn stores(block: &[Statement], space: Space) -> impl Iterator<Item = &Expr> {
    descendants(block).filter_map(move |statement| match statement {
        Statement::Store { place, .. } if place.space() == space => Some(place),
        _ => None,
    })
}

/// The variables of [`stores`], each once.
pub fn stored(block: &[Statement], space: Space) -> impl Iterator<Item = &Variable> {
    stores(block, space).filter_map(Expr::root).unique()
}

pub fn declared(block: &[Statement]) -> impl Iterator<Item = &Variable> {
    descendants(block).filter_map(|it| if let Statement::Declare(variable, _) = it { Some(variable) } else { None })
}

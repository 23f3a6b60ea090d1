//! What each of a function's expressions has been lowered to so far.

use std::collections::HashSet;

use naga::{Expression, Handle, TypeInner, valid::FunctionInfo};

use super::globals::Globals;
use crate::{
    error::Refusal,
    ir::{Block, Expr, Name, Space, Statement, Type, Variable},
};

pub struct Values<'a> {
    pub globals: &'a Globals<'a>,
    pub function: &'a naga::Function,
    pub info: &'a FunctionInfo,
    /// Indexed as the function's arena is. A pointer is lowered to the place that it points to.
    lowered: Vec<Option<Expr>>,
    /// The values that a `continue` may have skipped.
    pub skipped: HashSet<Handle<Expression>>,
}

impl<'a> Values<'a> {
    /// Starts with the constants, which need no statement to evaluate them.
    pub fn new(globals: &'a Globals<'a>, function: &'a naga::Function, info: &'a FunctionInfo) -> Self {
        let lowered = globals.constants.in_function(&function.expressions, &globals.types);
        Self { globals, function, info, lowered, skipped: HashSet::new() }
    }

    pub fn has(&self, handle: Handle<Expression>) -> bool {
        self.lowered[handle.index()].is_some()
    }

    pub fn get(&self, handle: Handle<Expression>) -> Result<Expr, Refusal> {
        match &self.lowered[handle.index()] {
            _ if self.skipped.contains(&handle) => Err("the use of a value that a `continue` skips".into()),
            Some(value) => Ok(value.clone()),
            // The type's own refusal, if it has one, says more.
            None => self.ty(handle).and(Err("this expression".into())),
        }
    }

    pub fn get_all(&self, handles: impl IntoIterator<Item = Handle<Expression>>) -> Result<Vec<Expr>, Refusal> {
        handles.into_iter().map(|handle| self.get(handle)).collect()
    }

    /// Makes `value` stand wherever the expression is used.
    pub fn set(&mut self, handle: Handle<Expression>, value: Expr) {
        self.lowered[handle.index()] = Some(value);
    }

    /// Evaluates `value` at the end of `block`, under the shader's name for the expression if it has one.
    pub fn declare(&mut self, handle: Handle<Expression>, value: Expr, block: &mut Block) {
        let name = Name::from(&self.function.named_expressions.get(&handle).cloned());
        let variable = Variable::new(name, value.ty.clone(), Space::Value);
        self.set(handle, (&variable).into());
        block.push(Statement::Declare(variable, Some(value)));
    }

    pub fn ty(&self, handle: Handle<Expression>) -> Result<Type, Refusal> {
        self.globals.types.resolve(&self.info[handle].ty)
    }

    pub fn naga_type(&self, handle: Handle<Expression>) -> &TypeInner {
        self.info[handle].ty.inner_with(&self.globals.program.module.types)
    }
}

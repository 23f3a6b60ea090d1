//! Functions, kernels, and the module that holds them.

use std::collections::BTreeMap;

use naga::ResourceBinding;

use super::{
    expression::Expr,
    operation::{BuiltIn, FunctionId},
    statement::Block,
    types::Type,
    variable::{Name, Variable},
};
use crate::signature::Parameter;

#[derive(Debug)]
pub struct Module {
    pub functions: BTreeMap<FunctionId, Function>,
    pub kernels: Vec<Kernel>,
}

impl Module {
    /// The bodies of the functions, and then of the kernels.
    pub fn bodies(&self) -> impl Iterator<Item = &Block> {
        let functions = self.functions.values().map(|function| &function.body);
        functions.chain(self.kernels.iter().map(|kernel| &kernel.body))
    }

    pub fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        let functions = self.functions.values_mut().map(|function| &mut function.body);
        functions.chain(self.kernels.iter_mut().map(|kernel| &mut kernel.body))
    }
}

#[derive(Debug)]
pub struct Function {
    pub name: Name,
    /// A parameter in an address space is passed by reference. A module-scope variable of the shader is the same
    /// [`Variable`] in every function and kernel that has it.
    pub parameters: Vec<Variable>,
    pub result: Type,
    pub body: Block,
}

/// A value that the host gives a kernel.
#[derive(Debug)]
pub struct Argument {
    pub variable: Variable,
    pub parameter: Parameter,
    /// The shader's group and binding. `None` for an immediate.
    pub slot: Option<ResourceBinding>,
}

#[derive(Debug)]
pub struct Kernel {
    pub name: Name,
    pub workgroup_size: [u32; 3],
    pub arguments: Vec<Argument>,
    /// The declarations of the workgroup's variables, which run once for the whole workgroup.
    pub shared: Block,
    /// The workgroup's variables that lie in memory from the host, and so need no declaration.
    pub scratch: Vec<Variable>,
    /// What each invocation does. Once it has been split into phases, what the workgroup does.
    pub body: Block,
}

impl Kernel {
    pub fn invocations(&self) -> u32 {
        self.workgroup_size.into_iter().fold(1, u32::saturating_mul)
    }

    /// One lane of `local_invocation_id`. A constant lets the target's compiler drop an axis that is not used.
    pub fn local_id(&self, axis: usize) -> Expr {
        if self.workgroup_size[axis] == 1 { 0.into() } else { BuiltIn::LocalId(axis).into() }
    }

    /// The value of `local_invocation_index`.
    pub fn local_index(&self) -> Expr {
        match self.workgroup_size {
            [_, 1, 1] => self.local_id(0),
            [x, y, _] => self.local_id(0) + Expr::from(x) * (self.local_id(1) + Expr::from(y) * self.local_id(2)),
        }
    }
}

//! Functions, kernels, and the module that holds them.

use std::collections::BTreeMap;

use naga::ResourceBinding;

use super::{
    Block, BuiltIn, EMULATED_SUBGROUP_SIZE, Expr, FunctionId, Name, Space, Statement, Type, Variable, descendants,
};

#[derive(Debug)]
pub struct Module {
    pub functions: BTreeMap<FunctionId, Function>,
    pub kernels: Vec<Kernel>,
}

impl Module {
    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        let functions = self.functions.values().map(|function| &function.body);
        functions.chain(self.kernels.iter().map(|kernel| &kernel.body)).flat_map(|body| descendants(body))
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

/// A parameter of a translated kernel, with the name of the WGSL variable that it comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// The address of a storage buffer, or of a uniform that is too large to pass by value.
    Pointer { of: String, least_bytes: u64 },
    /// The elements in a storage buffer's runtime-sized array, as a `u32`.
    Length { of: String, offset: u64, stride: u64 },
    /// A uniform or an immediate, by value.
    Value { of: String, bytes: u64 },
}

/// A value that the host gives a kernel.
#[derive(Clone, Debug)]
pub struct Argument {
    pub variable: Variable,
    pub parameter: Parameter,
    /// The shader's group and binding. `None` for an immediate.
    pub slot: Option<ResourceBinding>,
}

#[derive(Clone, Debug)]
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

    /// The invocations, rounded up to whole emulated subgroups.
    pub fn emulated_lanes(&self) -> u32 {
        self.invocations().div_ceil(EMULATED_SUBGROUP_SIZE).saturating_mul(EMULATED_SUBGROUP_SIZE)
    }

    pub fn allocate(&mut self, name: Name, ty: Type) -> Expr {
        let variable = Variable::new(name, ty, Space::Workgroup);
        self.scratch.push(variable.clone());
        (&variable).into()
    }

    pub fn workgroup_variables(&self) -> Vec<Variable> {
        let declared =
            self.shared.iter().filter_map(|it| if let Statement::Declare(it, _) = it { Some(it) } else { None });
        declared.chain(&self.scratch).cloned().collect()
    }

    pub fn workgroup_bytes(&self) -> u32 {
        let sizes = self
            .workgroup_variables()
            .into_iter()
            .map(|it| it.ty.size().checked_next_multiple_of(it.whole_alignment()));
        sizes.fold(0, |sum, size| size.unwrap_or(u32::MAX).saturating_add(sum))
    }

    /// Takes one of the workgroup's variables out of its list, and puts these in its place. The body is not changed.
    pub fn replace_variable<const N: usize>(&mut self, old: &Variable, new: [Variable; N]) {
        if let Some(at) = self.scratch.iter().position(|it| it == old) {
            self.scratch.splice(at..=at, new);
        } else if let Some(at) = self.shared.iter().position(|it| matches!(it, Statement::Declare(it, _) if it == old))
        {
            self.shared.splice(at..=at, new.map(|it| Statement::Declare(it, None)));
        }
    }

    /// One lane of `local_invocation_id`. A constant lets the target's compiler drop an axis that is not used.
    pub fn local_id(&self, axis: usize) -> Expr {
        if self.workgroup_size[axis] == 1 { 0.into() } else { BuiltIn::LocalId(axis).into() }
    }

    pub fn local_index(&self) -> Expr {
        match self.workgroup_size {
            [_, 1, 1] => self.local_id(0),
            [x, y, _] => self.local_id(0) + Expr::from(x) * (self.local_id(1) + Expr::from(y) * self.local_id(2)),
        }
    }
}

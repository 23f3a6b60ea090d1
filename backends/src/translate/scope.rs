//! What the writer knows while it is inside one function, or among the module's constants.

use std::collections::HashMap;

use naga::{
    AddressSpace, Arena, ArraySize, Expression, Function, GlobalVariable, Handle, Module, Scalar, StorageAccess, Type,
    TypeInner, proc::TypeResolution, valid::FunctionInfo,
};

use super::{Dialect, Result, names::Names, types::Types, unsupported};
use crate::{Checks, Kernel};

/// What all the functions of a translation share.
pub(super) struct Unit<'a> {
    pub kernel: &'a Kernel,
    pub module: &'a Module,
    pub dialect: &'static Dialect,
    pub checks: Checks,
    pub types: Types<'a>,
    pub names: Names,
    /// Indexed by handle.
    pub globals: Vec<String>,
    /// Indexed by handle.
    pub functions: Vec<String>,
}

impl<'a> Unit<'a> {
    pub fn new(kernel: &'a Kernel, dialect: &'static Dialect, checks: Checks) -> Self {
        let module = &kernel.module;
        let mut names = Names::default();
        let types = Types::new(module, dialect, &mut names);
        let globals = module.global_variables.iter().map(|(_, item)| names.fresh(item.name.as_deref())).collect();
        let functions = module.functions.iter().map(|(_, item)| names.fresh(item.name.as_deref())).collect();
        Self { kernel, module, dialect, checks, types, names, globals, functions }
    }

    /// The element type and stride of a variable that is a runtime-sized array.
    pub fn runtime_array(&self, variable: Handle<GlobalVariable>) -> Option<(Handle<Type>, u32)> {
        match self.module.types[self.module.global_variables[variable].ty].inner {
            TypeInner::Array { base, size: ArraySize::Dynamic, stride } => Some((base, stride)),
            _ => None,
        }
    }

    /// The name of the parameter that holds a runtime-sized array's length.
    pub fn length(&self, variable: Handle<GlobalVariable>) -> String {
        format!("{}length", self.globals[variable.index()])
    }

    /// What precedes the pointee's type in a pointer to this address space.
    pub fn qualifiers(&self, space: AddressSpace) -> Result<String> {
        let storage = self.dialect.storage_pointer;
        Ok(match space {
            AddressSpace::Function | AddressSpace::Private => String::new(),
            AddressSpace::WorkGroup => self.dialect.workgroup_pointer.to_owned(),
            AddressSpace::Uniform => "const ".to_owned(),
            AddressSpace::Storage { access } if access.contains(StorageAccess::STORE) => storage.to_owned(),
            AddressSpace::Storage { .. } => format!("{storage}const "),
            _ => return unsupported("a variable in this address space"),
        })
    }

    /// The scope of the module's constant expressions.
    pub fn constants(&self) -> Scope<'_> {
        Scope { unit: self, arena: &self.module.global_expressions, body: None, spelt: HashMap::new() }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Body<'a> {
    pub function: &'a Function,
    pub info: &'a FunctionInfo,
    /// The kernel declares the module's variables. Other functions get pointers to them.
    pub is_kernel: bool,
}

pub(super) struct Scope<'a> {
    pub unit: &'a Unit<'a>,
    pub arena: &'a Arena<Expression>,
    pub body: Option<Body<'a>>,
    /// Expressions that have a name: arguments, local variables and baked values. For one of
    /// pointer type, this is the place that it points to.
    pub spelt: HashMap<Handle<Expression>, String>,
}

impl Scope<'_> {
    fn resolution(&self, handle: Handle<Expression>) -> &TypeResolution {
        self.body.map_or_else(|| &self.unit.kernel.info[handle], |body| &body.info[handle].ty)
    }

    pub fn inner(&self, handle: Handle<Expression>) -> &TypeInner {
        self.resolution(handle).inner_with(&self.unit.module.types)
    }

    pub fn type_name(&self, handle: Handle<Expression>) -> Result<String> {
        match self.resolution(handle) {
            TypeResolution::Handle(ty) => self.unit.types.named(*ty),
            TypeResolution::Value(inner) => self.unit.types.of(inner),
        }
    }

    /// The type of an operand's lanes.
    pub fn scalar(&self, handle: Handle<Expression>) -> Result<Scalar> {
        match *self.inner(handle) {
            TypeInner::Scalar(scalar) | TypeInner::Vector { scalar, .. } => Ok(scalar),
            _ => unsupported("arithmetic on a matrix"),
        }
    }

    /// 1 for anything but a vector.
    pub fn lane_count(&self, handle: Handle<Expression>) -> usize {
        match *self.inner(handle) {
            TypeInner::Vector { size, .. } => size as usize,
            _ => 1,
        }
    }
}

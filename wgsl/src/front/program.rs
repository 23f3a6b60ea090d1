//! A valid module with no overrides left, and what its entry points need.

use std::sync::Arc;

use naga::{
    AddressSpace, Function, GlobalVariable, Handle, Module, ResourceBinding, StorageAccess,
    valid::{Capabilities, FunctionInfo, GlobalUse, ModuleInfo, ValidationFlags, Validator},
};

use super::{Layout, layout::layouts, text::Text, with_deep_stack};
use crate::{Error, Result};

/// A program has at least one compute entry point, none of another stage, and only what those use.
/// Its resources are all buffers.
pub struct Program {
    pub(crate) text: Text,
    pub module: Module,
    pub(crate) info: ModuleInfo,
    /// Every variable of the shader that the host fills, used or not.
    pub declared: Vec<Variable>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Uniform,
    Immediate,
    Storage { writable: bool },
}

/// A variable that the host fills.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub usage: Usage,
    pub layout: Arc<Layout>,
    /// The group and the binding, which an immediate lacks.
    pub slot: Option<ResourceBinding>,
}

/// A variable, as an entry point uses it.
pub struct Resource<'a> {
    pub variable: &'a Variable,
    pub is_read: bool,
    pub is_written: bool,
    pub handle: Handle<GlobalVariable>,
}

pub(super) fn variables(module: &Module) -> Vec<Variable> {
    let layouts = layouts(module);
    let describe = |(_, variable): (_, &GlobalVariable)| {
        let usage = match variable.space {
            AddressSpace::Uniform => Usage::Uniform,
            AddressSpace::Immediate => Usage::Immediate,
            AddressSpace::Storage { access } => Usage::Storage { writable: access.contains(StorageAccess::STORE) },
            _ => return None,
        };
        let layout = layouts[variable.ty.index()].clone()?;
        Some(Variable { name: variable.name.clone()?, usage, layout, slot: variable.binding })
    };
    module.global_variables.iter().filter_map(describe).collect()
}

impl Program {
    pub fn kernels(&self) -> impl Iterator<Item = Kernel<'_>> {
        let kernel = |(index, entry)| Kernel { program: self, entry, info: self.info.get_entry_point(index) };
        self.module.entry_points.iter().enumerate().map(kernel)
    }

    /// The first kernel, which is the only one if an entry point was named.
    pub fn kernel(&self) -> Kernel<'_> {
        self.kernels().next().expect("a program has an entry point")
    }

    /// Every function, each after those that it calls, and then the entry points.
    pub fn functions(&self) -> impl Iterator<Item = (&Function, &FunctionInfo)> {
        let helpers = self.module.functions.iter().map(|(handle, function)| (function, &self.info[handle]));
        helpers.chain(self.kernels().map(|it| (&it.entry.function, it.info)))
    }

    /// Changes the module, and validates it again.
    pub fn edited(mut self, edit: impl FnOnce(&mut Module) + Send) -> Result<Self> {
        with_deep_stack(|| {
            edit(&mut self.module);
            Ok(Self { info: self.text.validate(&self.module)?, ..self })
        })
    }

    /// Whether the module is invalid without these capabilities. The caller needs a deep stack.
    pub(crate) fn needs(&self, capabilities: Capabilities) -> bool {
        Validator::new(ValidationFlags::all(), !capabilities).validate(&self.module).is_err()
    }

    /// Refuses a program that needs a capability that the device lacks. Each comes with its name for the message.
    pub fn admit_features(&self, lacking: impl IntoIterator<Item = (Capabilities, &'static str)>) -> Result<()> {
        let lacking: Vec<_> = lacking.into_iter().collect();
        with_deep_stack(|| {
            let is_fit = lacking.is_empty() || !self.needs(lacking.iter().map(|(capability, _)| *capability).collect());
            match lacking.iter().filter(|_| !is_fit).find(|(capability, _)| self.needs(*capability)) {
                Some((_, name)) => Err(Error::Unsupported(format!("the device has no {name}"))),
                None => Ok(()),
            }
        })
    }
}

/// One entry point of a program.
#[derive(Clone, Copy)]
pub struct Kernel<'a> {
    program: &'a Program,
    pub entry: &'a naga::EntryPoint,
    pub(crate) info: &'a FunctionInfo,
}

impl<'a> Kernel<'a> {
    /// The module's variables that the entry point uses, itself or through a function.
    pub(crate) fn globals(self) -> impl Iterator<Item = (Handle<GlobalVariable>, &'a GlobalVariable)> {
        self.program.module.global_variables.iter().filter(move |(handle, _)| !self.info[*handle].is_empty())
    }

    pub fn workgroup_bytes(self) -> u32 {
        let module = &self.program.module;
        let shared = self.globals().filter(|(_, variable)| variable.space == AddressSpace::WorkGroup);
        shared.map(|(_, variable)| module.types[variable.ty].inner.size(module.to_ctx())).fold(0, u32::saturating_add)
    }

    /// The variables that the host fills for this entry point: in order of group and binding, and then any immediate.
    pub fn resources(self) -> Vec<Resource<'a>> {
        let resource = |(handle, global): (Handle<GlobalVariable>, &GlobalVariable)| {
            let variable = self.program.declared.iter().find(|it| Some(&it.name) == global.name.as_ref())?;
            let is_read = self.info[handle].intersects(GlobalUse::READ | GlobalUse::ATOMIC);
            let is_written = self.info[handle].intersects(GlobalUse::WRITE | GlobalUse::ATOMIC);
            Some(Resource { variable, is_read, is_written, handle })
        };
        let mut resources: Vec<_> = self.globals().filter_map(resource).collect();
        resources.sort_by_key(|resource| (resource.variable.slot.is_none(), resource.variable.slot));
        resources
    }
}

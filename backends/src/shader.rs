//! WGSL text, and the validated kernel that every backend starts from.

use std::borrow::Cow;

use naga::{
    AddressSpace, GlobalVariable, Handle, Module, ResourceBinding, ShaderStage, StorageAccess,
    back::{PipelineConstants, pipeline_constants::process_overrides},
    valid::{Capabilities, ModuleInfo, ValidationFlags, Validator},
};

use crate::{Error, Result, specialise};

#[derive(Clone, Debug)]
pub struct Shader {
    /// Names the file in messages.
    pub path: Cow<'static, str>,
    pub source: Cow<'static, str>,
    /// New values for top-level `alias`, `const` and `override` declarations, by name.
    pub settings: Vec<(String, String)>,
}

impl Shader {
    pub fn new(path: impl Into<Cow<'static, str>>, source: impl Into<Cow<'static, str>>) -> Self {
        Self { path: path.into(), source: source.into(), settings: Vec::new() }
    }

    #[must_use]
    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.settings.push((name.to_owned(), value.to_string()));
        self
    }

    /// Applies the settings, then parses and validates one compute entry point.
    pub fn kernel(&self, entry: &str) -> Result<Kernel> {
        let path = self.path.as_ref();
        let failed = |message: String| Error::Failed(format!("{path}: {message}"));
        let mut source = self.source.to_string();
        let mut overrides = PipelineConstants::default();
        for (name, value) in &self.settings {
            if let Some(changed) = specialise::replace(&source, name, value) {
                source = changed;
            } else {
                let number = value.parse().map_err(|_| failed(format!("no `alias` or `const` is named `{name}`")))?;
                overrides.insert(name.clone(), number);
            }
        }

        let module = naga::front::wgsl::parse_str(&source)
            .map_err(|error| Error::Failed(error.emit_to_string_with_path(&source, path)))?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::all())
            .validate(&module)
            .map_err(|error| Error::Failed(error.emit_to_string_with_path(&source, path)))?;
        if !module.entry_points.iter().any(|point| point.stage == ShaderStage::Compute && point.name == entry) {
            return Err(failed(format!("no compute entry point is named `{entry}`")));
        }
        let (module, info) = process_overrides(&module, &info, Some((ShaderStage::Compute, entry)), &overrides)
            .map_err(|error| failed(error.to_string()))?;
        let index = module.entry_points.iter().position(|point| point.name == entry);
        let index = index.ok_or_else(|| failed(format!("`{entry}` was lost with the overrides")))?;
        Ok(Kernel { path: path.to_owned(), module: module.into_owned(), info: info.into_owned(), index, source })
    }
}

/// One entry point of a valid module that has no overrides left.
pub struct Kernel {
    pub(crate) path: String,
    pub(crate) source: String,
    pub(crate) module: Module,
    pub(crate) info: ModuleInfo,
    /// Of the entry point, in the module.
    pub(crate) index: usize,
}

/// A buffer variable that the entry point uses.
pub(crate) struct Resource<'a> {
    pub variable: Handle<GlobalVariable>,
    pub name: &'a str,
    pub slot: ResourceBinding,
    pub usage: Usage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Usage {
    Uniform { bytes: u32 },
    Storage { writable: bool },
}

impl Kernel {
    pub(crate) fn entry(&self) -> &naga::EntryPoint {
        &self.module.entry_points[self.index]
    }

    pub(crate) fn invocations(&self) -> u32 {
        self.entry().workgroup_size.into_iter().fold(1, u32::saturating_mul)
    }

    /// The module's variables that the entry point uses, itself or through a function.
    pub(crate) fn globals(&self) -> impl Iterator<Item = (Handle<GlobalVariable>, &GlobalVariable)> {
        let uses = self.info.get_entry_point(self.index);
        self.module.global_variables.iter().filter(move |(handle, _)| !uses[*handle].is_empty())
    }

    fn size(&self, variable: &GlobalVariable) -> u32 {
        self.module.types[variable.ty].inner.size(self.module.to_ctx())
    }

    pub(crate) fn workgroup_bytes(&self) -> u32 {
        let shared = self.globals().filter(|(_, variable)| variable.space == AddressSpace::WorkGroup);
        shared.map(|(_, variable)| self.size(variable)).fold(0, u32::saturating_add)
    }

    /// In order of group and binding.
    pub(crate) fn resources(&self) -> Vec<Resource<'_>> {
        let mut resources: Vec<_> = self
            .globals()
            .filter_map(|(handle, variable)| {
                let usage = match variable.space {
                    AddressSpace::Uniform => Usage::Uniform { bytes: self.size(variable) },
                    AddressSpace::Storage { access } => {
                        Usage::Storage { writable: access.contains(StorageAccess::STORE) }
                    }
                    _ => return None,
                };
                Some(Resource { variable: handle, name: variable.name.as_deref()?, slot: variable.binding?, usage })
            })
            .collect();
        resources.sort_by_key(|resource| resource.slot);
        resources
    }
}

//! Finds which buffers the steps use in one case, through which variables, and how.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use crossflop_backends::{Error, Resource, Shader, Source, Usage, Variable};
use toml::Spanned;

use super::{
    mistake::{Checked, Locate, ensure, mistake},
    schema::{Name, names},
    scope::{Purpose, Scope},
    variants::{Code, LoadedStep, Operation},
};
use crate::{
    benchmark::{Phase, unknown},
    record::Value,
};

#[derive(Clone, Copy)]
pub struct Access {
    pub reads: bool,
    pub writes: bool,
}

/// An entry point of a shader whose settings have been applied.
pub struct EntryPoint {
    pub shader: Shader,
    pub name: String,
    declared: Vec<Variable>,
    used: Vec<(Variable, Access)>,
}

/// The key has the files' paths, the settings and the entry point's name. A sweep thus parses each shader once.
pub type EntryPointCache = RefCell<HashMap<(Vec<String>, Vec<(String, String)>, Option<String>), Rc<EntryPoint>>>;

/// A shader's variable, a native kernel's buffer argument, or an operand of `clear` or `copy`.
pub struct BufferBinding {
    pub name: Name,
    /// The repeats of the step take these in turn. There is at least one.
    pub buffers: Vec<Name>,
    pub variable: Option<Variable>,
    /// What a native kernel does with an argument is unknown.
    pub access: Option<Access>,
}

/// A step with the bindings that it has in one case.
pub struct BoundStep {
    pub loaded: Rc<LoadedStep>,
    /// The index of the step's variant among the manifest's.
    pub variant: usize,
    pub entry_point: Option<Rc<EntryPoint>>,
    pub bindings: Vec<BufferBinding>,
}

impl BoundStep {
    /// Every variable that the step's shader declares, whether or not the entry point uses it.
    pub fn declared(&self) -> impl Iterator<Item = &Variable> {
        self.entry_point.iter().flat_map(|entry| &entry.declared)
    }
}

/// Every binding that these steps have for a buffer, each with its step.
pub fn bindings_of<'a>(steps: &'a [BoundStep], buffer: &str) -> Vec<(&'a BoundStep, &'a BufferBinding)> {
    let all = steps.iter().flat_map(|step| step.bindings.iter().map(move |binding| (step, binding)));
    all.filter(|(_, binding)| binding.buffers.iter().any(|name| name.get_ref() == buffer)).collect()
}

/// Splits an argument such as `u32(n)` into its type and its expression. A buffer's name gives `None`.
pub fn number_argument(argument: &str) -> Option<(&str, &str)> {
    let (type_name, rest) = argument.trim().split_once('(')?;
    Some((type_name.trim(), rest.strip_suffix(')')?))
}

fn entry_point(
    scope: Scope,
    cache: &EntryPointCache,
    step: &LoadedStep,
    files: &[Source],
    settable: &[String],
) -> Checked<Rc<EntryPoint>> {
    let setting = |(name, value): (&String, &Value)| {
        // A type makes another problem, and not another way to solve it.
        let purpose = if matches!(value, Value::Text(_)) { Purpose::Problem } else { Purpose::Tuning };
        Some((name.clone(), scope.used_for(purpose).axis(name).ok()?.plain()))
    };
    let settings = scope.params.iter().filter(|(name, _)| settable.contains(name)).filter_map(setting).collect();
    let (shader, entry) = (Shader { files: files.to_vec(), settings }, step.spec.entry.as_ref());
    let key =
        (files.iter().map(|it| it.path.to_string()).collect(), shader.settings.clone(), entry.map(Name::to_string));
    if let Some(cached) = cache.borrow().get(&key) {
        return Ok(Rc::clone(cached));
    }
    let entries = shader.outline()?.entries;
    let name = match (entry, entries.as_slice()) {
        (_, []) => Err(Error::Invalid(format!("{}: it has no `@compute` entry point", shader.path())))?,
        (Some(name), _) if entries.contains(name.get_ref()) => name.to_string(),
        (Some(name), _) => return Err(mistake(name, unknown("entry point", name.get_ref(), &entries))),
        (None, [only]) => only.clone(),
        (None, _) => return Err(mistake(&step.place, format!("give an `entry`, of {}", entries.join(", ")))),
    };
    let program = shader.program_of(&[&name])?;
    program.admit_resources()?;
    let access = |it: Resource| (it.variable.clone(), Access { reads: it.is_read, writes: it.is_written });
    let used = program.kernel().resources().into_iter().map(access).collect();
    let found = Rc::new(EntryPoint { shader, name, used, declared: program.declared });
    cache.borrow_mut().insert(key, Rc::clone(&found));
    Ok(found)
}

/// Checks that `bind` and `set` name only variables that the step has, and that `set` names no storage.
fn check_variables(step: &BoundStep) -> Checked<()> {
    let spec = &step.loaded.spec;
    let known: Vec<_> = match step.entry_point {
        Some(_) => step.declared().map(|variable| &variable.name).collect(),
        None => step.bindings.iter().map(|binding| binding.name.get_ref()).collect(),
    };
    for (name, _) in spec.bind.entries().chain(spec.set.entries()) {
        ensure!(known.contains(&name.get_ref()), name, "{}", unknown("variable", name.get_ref(), known));
    }
    for (name, _) in spec.set.entries() {
        let is_storage =
            step.declared().any(|it| it.name == *name.get_ref() && matches!(it.usage, Usage::Storage { .. }));
        ensure!(!is_storage, name, "`set` is for uniforms and immediates, and `{name}` is storage");
    }
    Ok(())
}

pub fn bind(scope: Scope, cache: &EntryPointCache, variant: usize, step: &Rc<LoadedStep>) -> Checked<BoundStep> {
    let binding = |name: Name, variable, access| {
        let buffers = match step.spec.bind.get(name.get_ref()) {
            Some(bound) => names(bound).ok_or("give a buffer's name, or a list of them").at(bound)?,
            None => vec![name.clone()],
        };
        Checked::Ok(BufferBinding { name, buffers, variable, access })
    };
    let operand = |name: &Name, writes: bool| binding(name.clone(), None, Some(Access { reads: !writes, writes }));
    let mut bound = BoundStep { loaded: Rc::clone(step), variant, entry_point: None, bindings: Vec::new() };
    match &step.operation {
        Operation::Clear(buffer) => bound.bindings = vec![operand(buffer, true)?],
        Operation::Copy([from, to]) => bound.bindings = vec![operand(from, false)?, operand(to, true)?],
        Operation::Run { code: Code::Wgsl { files, settable }, .. } => {
            let entry = bound.entry_point.insert(entry_point(scope, cache, step, files, settable)?);
            for (variable, access) in entry.used.iter().cloned() {
                let name = Spanned::new(step.place.span(), variable.name.clone());
                bound.bindings.push(binding(name, Some(variable), Some(access))?);
            }
        }
        Operation::Run { code: Code::Native { .. }, .. } => {
            for argument in step.spec.args.iter().flatten().filter(|it| number_argument(it.get_ref()).is_none()) {
                let name = argument.get_ref().trim().trim_start_matches('&');
                bound.bindings.push(binding(Spanned::new(argument.span(), name.into()), None, None)?);
            }
        }
    }
    check_variables(&bound).map(|()| bound)
}

/// The bindings of one buffer in the steps of every variant, in the order of execution.
type Bindings<'a> = &'a [(&'a BoundStep, &'a BufferBinding)];

/// What a variant's steps do to a buffer, which decides whether it is restored and whether it is compared.
#[derive(Clone, Copy, Debug, Default)]
pub struct BufferUsage {
    pub is_written_in_setup: bool,
    /// A timed step may write the buffer.
    pub is_written: bool,
    pub is_written_in_check: bool,
    /// A timed step may read what the buffer held before the execution.
    pub is_read_first: bool,
    /// A native kernel has the buffer's address, and could write to it unseen.
    pub is_native_argument: bool,
}

/// A native kernel is taken to use a buffer as the timed shaders do, and in every way if none uses it.
fn native_access(bindings: Bindings, is_by_value: bool) -> Access {
    let timed = bindings.iter().filter(|(step, _)| step.loaded.phase.is_none());
    let uses: Vec<_> = timed.filter_map(|(_, it)| Some((it.variable.as_ref()?.usage, it.access?))).collect();
    let is_writable = uses.is_empty() || uses.iter().any(|(usage, _)| *usage == Usage::Storage { writable: true });
    Access { reads: uses.is_empty() || uses.iter().any(|(_, it)| it.reads), writes: is_writable && !is_by_value }
}

impl BufferUsage {
    pub fn of(bindings: Bindings, variant: usize, is_by_value: bool) -> Self {
        let (mut usage, mut is_overwritten) = (Self::default(), false);
        for (step, binding) in bindings.iter().filter(|(step, _)| step.variant == variant) {
            let Access { reads, writes } = binding.access.unwrap_or_else(|| native_access(bindings, is_by_value));
            match step.loaded.phase {
                Some(Phase::Check) => usage.is_written_in_check |= writes,
                Some(_) => usage.is_written_in_setup |= writes,
                None => {
                    usage.is_read_first |= reads && !is_overwritten;
                    usage.is_written |= writes;
                    usage.is_native_argument |= binding.access.is_none();
                    // Only `clear` and `copy` are known to write every byte.
                    let is_clear_or_copy = binding.variable.is_none() && binding.access.is_some();
                    is_overwritten |= writes && is_clear_or_copy && binding.buffers.len() == 1;
                }
            }
        }
        usage
    }

    pub fn is_restored(self) -> bool {
        self.is_written || self.is_written_in_check
    }
}

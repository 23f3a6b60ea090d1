//! Finds which buffers the steps use in one case, through which variables, and how.

use std::rc::Rc;

use crossflop_backends::{Usage, Variable};
use toml::Spanned;

use super::{
    code::{Access, EntryPoint},
    loaded::LoadedStep,
    mistake::{Checked, Locate, ensure},
    schema::{Name, names},
    scope::Scope,
};
use crate::benchmark::{Phase, unknown};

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

pub fn bindings_of<'a>(steps: &'a [BoundStep], buffer: &str) -> Vec<(&'a BoundStep, &'a BufferBinding)> {
    let all = steps.iter().flat_map(|step| step.bindings.iter().map(move |binding| (step, binding)));
    all.filter(|(_, binding)| binding.buffers.iter().any(|name| name.get_ref() == buffer)).collect()
}

/// Splits an argument such as `u32(n)` into its type and its expression. A buffer's name gives `None`.
pub fn number_argument(argument: &str) -> Option<(&str, &str)> {
    let (type_name, rest) = argument.trim().split_once('(')?;
    Some((type_name.trim(), rest.strip_suffix(')')?))
}

fn check_variables(step: &BoundStep) -> Checked<()> {
    let spec = &step.loaded.spec;
    let known: Vec<_> = match step.entry_point {
        Some(_) => step.declared().map(|variable| &variable.name).collect(),
        None => step.bindings.iter().map(|binding| binding.name.get_ref()).collect(),
    };
    for name in spec.bind.keys().chain(spec.set.keys()) {
        ensure!(known.contains(&name.get_ref()), name, "{}", unknown("variable", name, known));
    }
    let mut storage = step.declared().filter(|it| matches!(it.usage, Usage::Storage { .. }));
    let Some((name, _)) = storage.find_map(|it| spec.set.get_key_value(it.name.as_str())) else { return Ok(()) };
    Err(format!("`set` is for uniforms and immediates, and `{name}` is storage")).at(name)
}

pub fn bind(scope: Scope, variant: usize, step: &Rc<LoadedStep>) -> Checked<BoundStep> {
    let (spec, mut bindings) = (&step.spec, Vec::new());
    let mut add = |name: Name, variable, access| {
        let buffers = match spec.bind.get(&name) {
            Some(bound) => names(bound).ok_or("give a buffer's name, or a list of them").at(bound)?,
            None => vec![name.clone()],
        };
        bindings.push(BufferBinding { name, buffers, variable, access });
        Checked::Ok(())
    };
    let shader = step.code.as_ref().filter(|code| code.language.is_none());
    let entry_point = shader.map(|code| code.entry_point(scope, &spec.entry, &step.place)).transpose()?;
    for (variable, access) in entry_point.iter().flat_map(|entry| entry.used.clone()) {
        add(Spanned::new(step.place.span(), variable.name.clone()), Some(variable), Some(access))?;
    }
    for argument in spec.args.iter().flatten().filter(|it| number_argument(it.get_ref()).is_none()) {
        add(Spanned::new(argument.span(), argument.get_ref().trim().trim_start_matches('&').into()), None, None)?;
    }
    let copied = spec.copy.iter().flat_map(Spanned::get_ref).zip([false, true]);
    for (operand, writes) in copied.chain(spec.clear.iter().zip([true])) {
        add(operand.clone(), None, Some(Access { reads: !writes, writes }))?;
    }
    let bound = BoundStep { loaded: Rc::clone(step), variant, entry_point, bindings };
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
                    is_overwritten |= writes && step.loaded.code.is_none() && binding.buffers.len() == 1;
                }
            }
        }
        usage
    }

    pub fn is_restored(self) -> bool {
        self.is_written || self.is_written_in_check
    }
}

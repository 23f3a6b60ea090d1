//! Makes a [`Benchmark`] of a manifest: one in a file, one that another process read, or a Rust program's [`Bench`].

use std::{collections::BTreeSet, path::Path, rc::Rc, sync::Arc};

use crossflop_backends::{Buffer, Checks, Error, Result};
use itertools::Itertools;

use super::{
    hooks::{Failure, HookContext as Case, Hooks, HostType as Element, hook},
    instance::Instance,
    loaded::{LoadedManifest, LoadedVariant, settable},
    mistake::mistake,
    problem::of_instance,
    scope::Purpose,
    steps::unroll,
};
use crate::{
    benchmark::{Axis, Benchmark, Definition, Phase, Validation, Variant, checks_of, is_like},
    record::{Params, Value},
};

/// A manifest, with Rust functions for some of its inputs and expected outputs.
///
/// No file is read before [`bench()`](crate::bench) or [`RunSpec::add`](crate::RunSpec::add), which report any mistake.
#[must_use]
pub struct Bench {
    files: Definition,
    is_in_file: bool,
    hooks: Hooks,
}

impl Bench {
    /// Takes the manifest in this file. Under `cargo bench`, a relative path starts at the package's folder.
    pub fn from_file(path: impl AsRef<Path>) -> Self {
        Self { files: Definition::new(path.as_ref(), ""), is_in_file: true, hooks: Hooks::default() }
    }

    /// Takes this manifest, as if it were in the file `NAME.toml`.
    pub fn from_text(name: &str, manifest: &str) -> Self {
        let files = Definition::new(format!("{name}.toml").as_ref(), manifest);
        Self { files, is_in_file: false, hooks: Hooks::default() }
    }

    /// Supplies the text of a shader or a native kernel that the manifest names, so that no file is read for it.
    pub fn source(mut self, file: &str, text: &str) -> Self {
        self.files.sources.insert(file.into(), text.into());
        self
    }

    /// Makes a buffer's first contents, in place of its `init`. The function has to give the same each time.
    pub fn init<T: Element>(mut self, buffer: &str, make: impl Fn(&Case) -> Result<Vec<T>, Failure> + 'static) -> Self {
        self.hooks.init.insert(buffer.into(), hook(make));
        self
    }

    /// Computes what a buffer should hold afterwards, in place of its `expect`. Its `tolerance` applies.
    pub fn expect<T: Element>(
        mut self,
        buffer: &str,
        reference: impl Fn(&Case) -> Result<Vec<T>, Failure> + 'static,
    ) -> Self {
        self.hooks.expect.insert(buffer.into(), hook(reference));
        self
    }

    pub(crate) fn load(mut self) -> Result<Benchmark> {
        if self.is_in_file {
            self.files.text = Definition::read(&self.files.path)?.text;
        }
        LoadedManifest::new(self.files, self.hooks).map(benchmark)
    }
}

pub fn load(path: &Path) -> Result<Benchmark> {
    restore(&Definition::read(path)?)
}

/// Loads a manifest that was copied out of a repository. Files that the copy lacks are looked for beside the original.
pub fn load_copy(copy: &Path, original: &Path) -> Result<Benchmark> {
    restore(&Definition { working_path: Some(original.display().to_string()), ..Definition::read(copy)? })
}

/// Loads a manifest as it was when it was read, which may have been in another process.
pub fn restore(definition: &Definition) -> Result<Benchmark> {
    LoadedManifest::new(definition.clone(), Hooks::default()).map(benchmark)
}

pub fn benchmark(manifest: Rc<LoadedManifest>) -> Benchmark {
    let (checks, axes): (Vec<_>, _) = manifest.axes.iter().cloned().partition(|axis| axis.name == Axis::CHECKS);
    let [for_problems, for_validation] = [&manifest; 2].map(Rc::clone);
    Benchmark {
        axes,
        variants: manifest.variants.iter().map(|loaded| variant(Rc::clone(&manifest), loaded)).collect(),
        usual_checks: Checks::On,
        default_checks: checks.first().map_or(vec![Checks::On], |axis| checks_of(&axis.defaults)),
        is_seeded: false,
        definition: Some(Arc::new(manifest.files.clone())),
        validate: Rc::new(move |cases| validate(&for_validation, cases)),
        ..Benchmark::ungrouped(&manifest.name, move |case, variant| {
            Instance::new(&for_problems, &case.params, variant).map(of_instance)
        })
    }
}

fn variant(manifest: Rc<LoadedManifest>, loaded: &LoadedVariant) -> Variant {
    let name = loaded.name.clone();
    let variant = Variant::new(&loaded.name, loaded.tier, loaded.apis, [], move |case, plan| {
        let instance = Instance::new(&manifest, &case.params, &name)?;
        let steps = unroll(&instance, &|it| plan.span(it), plan.checks()).map_err(|it| manifest.files.locate(it))?;
        let of_phase = |phase| steps.iter().filter(move |it| it.0 == phase).map(|(_, step)| step.clone());
        for phase in [Phase::Setup, Phase::Check] {
            plan.untimed(phase, of_phase(Some(phase)).try_collect()?);
        }
        of_phase(None).collect::<Result<Vec<_>>>()
    });
    let timed = loaded.steps.iter().filter(|step| step.phase.is_none()).flat_map(|step| &step.code);
    let sources = timed.flat_map(|code| &code.files).map(|file| file.text.to_string().into()).collect();
    Variant { sources, is_expected_to_run: true, ..variant }
}

/// Looks for a mistake in every variant of every case, and learns what each axis is for.
fn validate(manifest: &Rc<LoadedManifest>, cases: &[Params]) -> Result<Validation> {
    let (mut uses, mut needs_agreement) = (BTreeSet::new(), false);
    for (params, variant) in cases.iter().cartesian_product(&manifest.variants) {
        let in_case = |error| match error {
            Error::Invalid(why) if !params.is_empty() => {
                Error::Invalid(format!("{why}\n    (with {})", Value::list(params, " ")))
            }
            other => other,
        };
        let instance = Instance::new(manifest, params, &variant.name).map_err(in_case)?;
        let unrolled = unroll(&instance, &|_| Ok(Buffer::NONE.span(0, 0)), Checks::On);
        unrolled.map_err(|it| in_case(manifest.files.locate(it)))?;
        needs_agreement |= instance.buffers.iter().any(|buffer| buffer.is_compared());
        uses.extend(instance.axis_uses.take());
    }
    let axes = || cases.first().into_iter().flat_map(Params::keys);
    // A Rust function may read any axis.
    let has_hooks = !manifest.hooks.init.is_empty() || !manifest.hooks.expect.is_empty();
    let unused: Vec<_> = axes().filter(|name| !has_hooks && uses.iter().all(|(used, _)| used != *name)).collect();

    // A sweep over `wg`, for a shader with `WG`, would time one kernel under several names.
    let unset = || settable(&manifest.variants).filter(|it| axes().all(|a| a != *it));
    for name in manifest.parsed.axes.keys().filter(|name| name.get_ref() != Axis::SIZE) {
        let text = name.get_ref();
        let is_meant = |it: &&String| it.eq_ignore_ascii_case(text) || unused.contains(&text) && is_like(text, it);
        if let Some(meant) = unset().find(is_meant) {
            let why = format!("`{name}` sets nothing in the shader. Did you mean {meant}?");
            return Err(manifest.files.locate(mistake(name, why)));
        }
    }
    let serves = |name: &String, purpose| uses.contains(&(name.clone(), purpose));
    let is_setting = |it: &&String| *it != Axis::SIZE && serves(it, Purpose::Tuning) && !serves(it, Purpose::Problem);
    let path = manifest.files.path.display();
    let warnings = unused.iter().map(|axis| format!("{path}: nothing uses the axis {axis}")).collect();
    Ok(Validation { settings: axes().filter(is_setting).cloned().collect(), warnings, needs_agreement, can_save: true })
}

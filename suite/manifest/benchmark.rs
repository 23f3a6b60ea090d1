//! Makes a [`Benchmark`] of a manifest: one in a file, one that another process read, or a Rust program's [`Bench`].

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    rc::Rc,
    sync::Arc,
};

use crossflop_backends::{Buffer, Checks, Error, Result};

use super::{
    files::ManifestFiles,
    hooks::{Failure, HookContext as Case, Hooks, HostType as Element, hook},
    instance::Instance,
    loaded::LoadedManifest,
    mistake::mistake,
    problem::of_instance,
    scope::Purpose,
    steps::unroll,
    variants::LoadedVariant,
};
use crate::{
    benchmark::{Axis, Benchmark, Definition, Phase, Problem, Validation, Variant, checks_of, is_like},
    record::{Params, Value},
};

/// A manifest, with Rust functions for some of its inputs and expected outputs.
///
/// No file is read before [`bench()`](crate::bench) or [`RunSpec::add`](crate::RunSpec::add), which report any mistake.
#[must_use]
pub struct Bench {
    path: String,
    /// The manifest's text, unless it is to be read from `path`.
    manifest: Option<String>,
    sources: BTreeMap<String, String>,
    hooks: Hooks,
}

impl Bench {
    /// Takes the manifest in this file. Under `cargo bench`, a relative path starts at the package's folder.
    pub fn from_file(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref().to_string_lossy().into_owned();
        Self { path, manifest: None, sources: BTreeMap::new(), hooks: Hooks::default() }
    }

    /// Takes this manifest, as if it were in the file `NAME.toml`.
    pub fn from_text(name: &str, manifest: &str) -> Self {
        Self { manifest: Some(manifest.into()), ..Self::from_file(format!("{name}.toml")) }
    }

    /// Supplies the text of a shader or a native kernel that the manifest names, so that no file is read for it.
    pub fn source(mut self, file: &str, text: &str) -> Self {
        self.sources.insert(file.into(), text.into());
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

    pub(crate) fn load(self) -> Result<Benchmark> {
        let files = match self.manifest {
            Some(text) => ManifestFiles::new(&self.path, &text),
            None => ManifestFiles::read(self.path.as_ref())?,
        };
        benchmark(&LoadedManifest::new(ManifestFiles { sources: self.sources, ..files }, self.hooks)?)
    }
}

/// Loads the manifest in a file.
pub fn load(path: &Path) -> Result<Benchmark> {
    benchmark(&LoadedManifest::new(ManifestFiles::read(path)?, Hooks::default())?)
}

/// Loads a manifest that was copied out of a repository. Files that the copy lacks are looked for beside the original.
pub fn load_copy(copy: &Path, original: &Path) -> Result<Benchmark> {
    let working_path = Some(original.to_string_lossy().into_owned());
    benchmark(&LoadedManifest::new(ManifestFiles { working_path, ..ManifestFiles::read(copy)? }, Hooks::default())?)
}

/// Loads a manifest as it was when another process read it.
pub fn restore(definition: &Definition) -> Result<Benchmark> {
    let files = serde_json::from_str(&definition.snapshot).map_err(|error| Error::Failed(error.to_string()))?;
    benchmark(&LoadedManifest::new(files, Hooks::default())?)
}

pub fn benchmark(manifest: &Rc<LoadedManifest>) -> Result<Benchmark> {
    let files = &manifest.files;
    let snapshot = serde_json::to_string(files).map_err(|error| Error::Failed(error.to_string()))?;
    let (checks, axes): (Vec<_>, _) = manifest.axes.iter().cloned().partition(|axis| axis.name == Axis::CHECKS);
    let [for_problems, for_validation] = [Rc::clone(manifest), Rc::clone(manifest)];
    Ok(Benchmark {
        axes,
        variants: (0..manifest.variants.len()).map(|index| variant(Rc::clone(manifest), index)).collect(),
        usual_checks: Checks::On,
        default_checks: checks.first().map_or(vec![Checks::On], |axis| checks_of(&axis.defaults)),
        is_seeded: false,
        definition: Some(Arc::new(Definition { inputs: files.paths(), path: files.path.clone().into(), snapshot })),
        validate: Rc::new(move |cases| validate(&for_validation, cases)),
        ..Benchmark::ungrouped(&manifest.name, Rc::new(move |case, name| problem(&for_problems, &case.params, name)))
    })
}

fn problem(manifest: &Rc<LoadedManifest>, params: &Params, variant: &str) -> Result<Problem> {
    let index = manifest.variants.iter().position(|it| it.name == variant);
    let index = index.ok_or_else(|| Error::Failed(format!("there is no variant `{variant}`")))?;
    Instance::new(manifest, params, index).map(of_instance)
}

fn variant(manifest: Rc<LoadedManifest>, index: usize) -> Variant {
    let loaded = manifest.variants[index].clone();
    let variant = Variant::new(&loaded.name, loaded.tier, loaded.apis, &[], move |case, plan| {
        let instance = Instance::new(&manifest, &case.params, index)?;
        let spans = instance.buffers.iter().map(|buffer| plan.span(&buffer.name)).collect::<Result<Vec<_>>>()?;
        let steps = unroll(&instance, &spans, plan.checks())?;
        let of_phase = |phase| steps.iter().filter(move |it| it.0 == phase).map(|(_, step)| step.clone());
        for phase in [Phase::Setup, Phase::Check] {
            plan.untimed(phase, of_phase(Some(phase)).collect::<Result<_>>()?);
        }
        of_phase(None).collect::<Result<Vec<_>>>()
    });
    let sources = loaded.timed_sources().map(|source| source.text.to_string().into()).collect();
    Variant { sources, is_expected_to_run: true, ..variant }
}

/// Evaluates a variant in one case with no device, to find its mistakes.
fn evaluate(manifest: &Rc<LoadedManifest>, params: &Params, variant: usize) -> Result<Instance> {
    let instance = Instance::new(manifest, params, variant)?;
    unroll(&instance, &vec![Buffer::NONE.span(0, 0); instance.buffers.len()], Checks::On)?;
    Ok(instance)
}

/// Looks for a mistake in every variant of every case, and learns what each axis is for.
fn validate(manifest: &Rc<LoadedManifest>, cases: &[Params]) -> Result<Validation> {
    let (mut uses, mut needs_agreement) = (BTreeSet::new(), false);
    for (params, variant) in itertools::iproduct!(cases, 0..manifest.variants.len()) {
        let instance = evaluate(manifest, params, variant).map_err(|error| match error {
            Error::Invalid(why) if !params.is_empty() => {
                Error::Invalid(format!("{why}\n    (with {})", Value::list(params, " ")))
            }
            other => other,
        })?;
        needs_agreement |= instance.buffers.iter().any(|buffer| buffer.is_compared());
        uses.extend(instance.axis_uses.take());
    }
    let axes = || cases.first().into_iter().flat_map(Params::keys);
    // A Rust function may read any axis.
    let has_hooks = !manifest.hooks.init.is_empty() || !manifest.hooks.expect.is_empty();
    let unused: Vec<_> = axes().filter(|name| !has_hooks && uses.iter().all(|(used, _)| used != *name)).collect();

    // A sweep over `wg`, for a shader with `WG`, would time one kernel under several names.
    let unset = || manifest.variants.iter().flat_map(LoadedVariant::settable).filter(|it| axes().all(|a| a != *it));
    for (name, _) in manifest.parsed.axes.entries().filter(|(name, _)| name.get_ref() != Axis::SIZE) {
        let text = name.get_ref();
        let is_meant = |it: &&String| it.eq_ignore_ascii_case(text) || unused.contains(&text) && is_like(text, it);
        if let Some(meant) = unset().find(is_meant) {
            let why = format!("`{name}` sets nothing in the shader. Did you mean {meant}?");
            return Err(manifest.files.locate(mistake(name, why)));
        }
    }
    let serves = |name: &String, purpose| uses.contains(&(name.clone(), purpose));
    let is_setting = |it: &&String| *it != Axis::SIZE && serves(it, Purpose::Tuning) && !serves(it, Purpose::Problem);
    Ok(Validation {
        settings: axes().filter(is_setting).cloned().collect(),
        warnings: unused.iter().map(|axis| format!("{}: nothing uses the axis {axis}", manifest.files.path)).collect(),
        needs_agreement,
        can_save: true,
    })
}

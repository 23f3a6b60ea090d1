//! Loads a manifest's axes, and its variants with all their steps. It is checked as far as is possible with no case.

use std::rc::Rc;

use crossflop_backends::{Api, Error, Language};
use toml::{Spanned, Value as Toml};

use super::{
    code::Code,
    hooks::Hooks,
    mistake::{Checked, Locate, ensure, mistake},
    schema::{Manifest, Name, StepSpec, TomlValue, VariantSpec, in_order, items},
    scope::INDEX,
};
use crate::{
    benchmark::{Axis, Definition, Domain, Phase, unknown},
    record::Tier,
};

const MOST_AXES: usize = 64;

pub struct LoadedManifest {
    pub name: String,
    pub files: Definition,
    pub parsed: Manifest,
    /// The manifest's own axes come first. Each other name that a shader lets an axis set has one with no values.
    pub axes: Vec<Axis>,
    pub variants: Vec<LoadedVariant>,
    pub hooks: Hooks,
}

pub struct LoadedVariant {
    pub name: String,
    pub tier: Tier,
    pub apis: &'static [Api],
    pub steps: Vec<Rc<LoadedStep>>,
}

pub struct LoadedStep {
    /// Mistakes that belong to no one key are reported here.
    pub place: Spanned<()>,
    /// This has just the keys that the step's kind needs or takes.
    pub spec: StepSpec,
    /// A timed step has no phase.
    pub phase: Option<Phase>,
    /// A `clear` or a `copy` has no code.
    pub code: Option<Rc<Code>>,
}

/// The names in the variants' shaders that an axis can set.
pub fn settable(variants: &[LoadedVariant]) -> impl Iterator<Item = &String> {
    variants.iter().flat_map(|it| &it.steps).flat_map(|step| &step.code).flat_map(|code| &code.settable)
}

/// Checks that a name can be shown in a table, and made into a folder's name.
fn check_name(name: &Name) -> Checked<()> {
    let is_plain = !name.get_ref().contains(char::is_control) && name.get_ref().contains(char::is_alphanumeric);
    ensure!(is_plain, name, "a name is one line, with a letter or a digit");
    Ok(())
}

fn check_keys(step: &Spanned<StepSpec>, code: Option<&Code>) -> Checked<()> {
    const NATIVE_KEYS: &[&str] = &["entry", "workgroups", "workgroup_size", "args"];
    let spec = step.get_ref();
    let (kind, required, optional): (_, &[_], &[_]) = match code.map(|code| code.language) {
        _ if spec.clear.is_some() => ("a `clear`", &["clear"], &[]),
        _ if spec.copy.is_some() => ("a `copy`", &["copy"], &[]),
        None => return Err(mistake(step, "there is no `shader` for this dispatch")),
        Some(None) => ("a WGSL dispatch", &["workgroups"], &["entry", "shader", "set"]),
        Some(Some(Language::OpenCl)) => ("this native kernel", NATIVE_KEYS, &["set"]),
        Some(Some(_)) => ("this native kernel", NATIVE_KEYS, &["set", "shared_bytes"]),
    };
    let keys = [
        ("entry", spec.entry.is_some()),
        ("workgroups", spec.workgroups.is_some()),
        ("shader", spec.shader.is_some()),
        ("set", !spec.set.is_empty()),
        ("clear", spec.clear.is_some()),
        ("copy", spec.copy.is_some()),
        ("args", spec.args.is_some()),
        ("workgroup_size", spec.workgroup_size.is_some()),
        ("shared_bytes", spec.shared_bytes.is_some()),
    ];
    for (key, is_given) in keys {
        ensure!(!is_given || required.contains(&key) || optional.contains(&key), step, "{kind} takes no `{key}`");
    }
    for &key in required {
        ensure!(keys.contains(&(key, true)), step, "{kind} needs `{key}`");
    }
    if let Some(pair) = &spec.copy {
        ensure!(pair.get_ref().len() == 2, pair, "write copy = [\"from\", \"to\"]");
    }
    Ok(())
}

/// `usual_code` serves a step that has no `shader` of its own.
fn step(files: &mut Definition, step: &Spanned<StepSpec>, usual_code: Option<&Rc<Code>>) -> Checked<Rc<LoadedStep>> {
    let spec = step.get_ref().clone();
    let code = spec.shader.as_ref().map(|given| Code::load(files, given, None)).transpose()?.or(usual_code.cloned());
    check_keys(step, code.as_deref())?;
    let phase = match &spec.phase {
        None => None,
        Some(name) if name.get_ref().eq_ignore_ascii_case("setup") => Some(Phase::Setup),
        Some(name) if name.get_ref().eq_ignore_ascii_case("check") => Some(Phase::Check),
        Some(name) => return Err(mistake(name, unknown("phase", name, ["setup", "check"]))),
    };
    let code = code.filter(|_| spec.clear.is_none() && spec.copy.is_none());
    Ok(Rc::new(LoadedStep { place: Spanned::new(step.span(), ()), spec, phase, code }))
}

/// `main` has the manifest's own steps, whose setup and check every variant shares.
fn variant(
    files: &mut Definition,
    spec: &VariantSpec,
    manifest: &Manifest,
    main: &[Rc<LoadedStep>],
) -> Checked<LoadedVariant> {
    let code = Code::load(files, &spec.source, Some(spec))?;
    if let Some(phase) = spec.dispatch.iter().find_map(|step| step.get_ref().phase.as_ref()) {
        let why = "all of a variant's own steps are timed, or one could make its answer off the clock. \
                   Remove `phase`, or move the step to the manifest's [[dispatch]], where it serves every variant";
        return Err(mistake(phase, why));
    }
    let tier = if code.language.is_some() { Tier::Tuned } else { Tier::Portable };
    let listed = if tier == Tier::Portable && spec.dispatch.is_empty() { &manifest.dispatch } else { &spec.dispatch };
    let timed = listed.iter().filter(|it| it.get_ref().phase.is_none()).map(|it| step(files, it, Some(&code)));
    let timed = timed.collect::<Checked<Vec<_>>>()?;
    ensure!(!timed.is_empty(), &spec.source, "this variant has nothing to time: add a [[variant.dispatch]]");
    let steps = main.iter().filter(|step| step.phase.is_some()).cloned().chain(timed).collect();
    Ok(LoadedVariant { name: spec.name.to_string(), tier, apis: code.apis, steps })
}

fn variants(files: &mut Definition, manifest: &Manifest) -> Checked<Vec<LoadedVariant>> {
    let shader = manifest.shader.as_ref().map(|given| Code::load(files, given, None)).transpose()?;
    let main = manifest.dispatch.iter().map(|it| step(files, it, shader.as_ref())).collect::<Checked<Vec<_>>>()?;
    let mut all = Vec::new();
    if main.iter().any(|step| step.phase.is_none()) {
        all.push(LoadedVariant { name: "wgsl".into(), tier: Tier::Portable, apis: &Api::ALL, steps: main.clone() });
    }
    for spec @ VariantSpec { name, .. } in &manifest.variant {
        check_name(name)?;
        ensure!(!name.get_ref().contains(','), name, "a variant's name has no comma, since --variant takes a list");
        let is_new = all.iter().all(|other| !other.name.eq_ignore_ascii_case(name.get_ref()));
        ensure!(is_new, name, "there is a variant `{name}` already");
        all.push(variant(files, spec, manifest, &main)?);
    }
    ensure!(!all.is_empty(), &Spanned::new(0..0, ()), "there is nothing to time: add a [[dispatch]]");
    Ok(all)
}

fn axis((name, given): (&Name, &TomlValue)) -> Checked<Axis> {
    let text = name.get_ref();
    let is_name = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_') && text != INDEX;
    ensure!(is_name, name, "an axis is named as a variable is, and `i` is the index of `repeat`");
    let axis = Axis::new(text, if text == Axis::CHECKS { Axis::checks().domain } else { Domain::Any }, []);
    let mut defaults = Vec::new();
    for item in items(given) {
        let written = match item.into_inner() {
            Toml::String(text) => text,
            Toml::Float(number) => format!("{number:?}"),
            other => other.to_string(),
        };
        Axis::read(&[&axis], &written, &mut defaults).at(given)?;
    }
    ensure!(!defaults.is_empty(), given, "an axis needs a value");
    Ok(Axis { defaults, ..axis })
}

impl LoadedManifest {
    pub fn new(mut files: Definition, hooks: Hooks) -> Result<Rc<Self>, Error> {
        Self::load(&mut files, hooks).map(Rc::new).map_err(|it| files.locate(it))
    }

    /// Reads into `files` the sources that it lacks.
    fn load(files: &mut Definition, hooks: Hooks) -> Checked<Self> {
        let parsed = Manifest::parse(&files.text)?;
        let stem = files.path.file_stem().unwrap_or_default().display().to_string();
        let name = parsed.name.clone().unwrap_or(Spanned::new(0..0, stem));
        check_name(&name)?;
        let variants = variants(files, &parsed)?;

        if let Some((name, _)) = in_order(&parsed.axes).nth(MOST_AXES) {
            return Err(mistake(name, format!("there are too many axes: the limit is {MOST_AXES}")));
        }
        let mut axes = in_order(&parsed.axes).map(axis).collect::<Checked<Vec<_>>>()?;
        for name in settable(&variants) {
            if name != INDEX && name != Axis::CHECKS && axes.iter().all(|axis| axis.name != *name) {
                axes.push(Axis::new(name, Domain::Any, []));
            }
        }
        let mut hooked = hooks.init.keys().chain(hooks.expect.keys());
        if let Some(stray) = hooked.find(|it| !parsed.buffers.contains_key(it.as_str())) {
            let why = unknown("buffer", stray, parsed.buffers.keys());
            return Err(Error::Invalid(format!("{}: {why}", files.path.display())).into());
        }
        Ok(Self { name: name.into_inner(), files: files.clone(), parsed, axes, variants, hooks })
    }
}

//! Loads a manifest's variants, each as the full list of its steps. No axis has a value yet.

use std::{rc::Rc, slice};

use crossflop_backends::{Api, Language, Shader, Source};
use toml::Spanned;

use super::{
    files::ManifestFiles,
    mistake::{Checked, Locate, Mistake, ensure, mistake},
    schema::{Manifest, Name, StepSpec, TomlValue, VariantSpec, names},
};
use crate::{
    benchmark::{Phase, unknown},
    files::has_extension,
    record::Tier,
};

/// The name of the variant that the manifest's own steps make.
const MAIN: &str = "wgsl";
const MOST_FILES: usize = 100;
/// The extension of each native language, and the APIs that run it.
const NATIVE: [(&str, Language, &[Api]); 4] = [
    ("ptx", Language::Ptx, &[Api::Cuda]),
    ("cu", Language::Cuda, &[Api::Cuda]),
    ("hip", Language::Hip, &[Api::Hip]),
    ("cl", Language::OpenCl, &[Api::OpenCl]),
];

#[derive(Clone)]
pub enum Code {
    /// `settable` has the names of the declarations that an axis can set.
    Wgsl { files: Vec<Source>, settable: Vec<String> },
    /// `defines` has the axes that the file gets as macros.
    Native { source: Source, language: Language, defines: Vec<Name> },
}

pub enum Operation {
    Clear(Name),
    Copy([Name; 2]),
    Run { code: Code, grid: TomlValue },
}

pub struct LoadedStep {
    /// Mistakes that belong to no one key are reported here.
    pub place: Spanned<()>,
    pub spec: StepSpec,
    /// A timed step has no phase.
    pub phase: Option<Phase>,
    pub operation: Operation,
}

#[derive(Clone)]
pub struct LoadedVariant {
    pub name: String,
    pub tier: Tier,
    pub apis: &'static [Api],
    pub steps: Vec<Rc<LoadedStep>>,
}

impl LoadedVariant {
    pub fn timed_sources(&self) -> impl Iterator<Item = &Source> {
        self.steps.iter().filter(|step| step.phase.is_none()).flat_map(|step| match &step.operation {
            Operation::Run { code: Code::Wgsl { files, .. }, .. } => files.as_slice(),
            Operation::Run { code: Code::Native { source, .. }, .. } => slice::from_ref(source),
            _ => &[],
        })
    }

    /// The names in the variant's shaders that an axis can set.
    pub fn settable(&self) -> impl Iterator<Item = &String> {
        self.steps.iter().flat_map(|step| match &step.operation {
            Operation::Run { code: Code::Wgsl { settable, .. }, .. } => settable.as_slice(),
            _ => &[],
        })
    }
}

/// Checks that a name can be shown in a table, and made into a folder's name.
pub fn check_name(name: &Name) -> Checked<()> {
    let is_plain = !name.get_ref().contains(char::is_control) && name.get_ref().contains(char::is_alphanumeric);
    ensure!(is_plain, name, "a name is one line, with a letter or a digit");
    Ok(())
}

fn sources(files: &mut ManifestFiles, given: &TomlValue) -> Checked<Vec<Source>> {
    let names = names(given).filter(|names| names.len() <= MOST_FILES);
    let names = names.ok_or(format!("give a file's name, or a list of up to {MOST_FILES}")).at(given)?;
    names.iter().map(|name| files.source(name.get_ref()).at(given)).collect()
}

fn native(source: &Source) -> Option<(&str, Language, &'static [Api])> {
    NATIVE.into_iter().find(|(extension, ..)| has_extension(&*source.path, extension))
}

fn wgsl(files: &mut ManifestFiles, given: &TomlValue) -> Checked<Code> {
    let shader = Shader { files: sources(files, given)?, settings: Vec::new() };
    let is_wgsl = shader.files.iter().all(|file| native(file).is_none());
    ensure!(is_wgsl, given, "this takes WGSL. A native kernel is the one `source` of a [[variant]]");
    Ok(Code::Wgsl { settable: shader.settable(), files: shader.files })
}

/// Checks that a step has the keys that its kind needs, and none that its kind does not take.
fn check_keys(step: &Spanned<StepSpec>, code: Option<&Code>) -> Checked<()> {
    const NATIVE_KEYS: &[&str] = &["entry", "workgroups", "workgroup_size", "args"];
    let spec = step.get_ref();
    let (kind, required, optional): (_, &[_], &[_]) = match code {
        _ if spec.clear.is_some() => ("a `clear`", &["clear"], &[]),
        _ if spec.copy.is_some() => ("a `copy`", &["copy"], &[]),
        None => return Err(mistake(step, "there is no `shader` for this dispatch")),
        Some(Code::Wgsl { .. }) => ("a WGSL dispatch", &["workgroups"], &["entry", "shader", "set"]),
        Some(Code::Native { language: Language::OpenCl, .. }) => ("this native kernel", NATIVE_KEYS, &["set"]),
        Some(Code::Native { .. }) => ("this native kernel", NATIVE_KEYS, &["set", "shared_bytes"]),
    };
    let keys = [
        ("entry", spec.entry.is_some()),
        ("workgroups", spec.workgroups.is_some()),
        ("shader", spec.shader.is_some()),
        ("set", spec.set.names().next().is_some()),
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
    Ok(())
}

/// `default_code` serves a step that has no `shader` of its own.
fn step(files: &mut ManifestFiles, step: &Spanned<StepSpec>, default_code: Option<&Code>) -> Checked<Rc<LoadedStep>> {
    let spec = step.get_ref().clone();
    let code = spec.shader.as_ref().map(|shader| wgsl(files, shader)).transpose()?.or(default_code.cloned());
    check_keys(step, code.as_ref())?;
    let operation = match (&spec.clear, &spec.copy, code.zip(spec.workgroups.clone())) {
        (Some(buffer), ..) => Operation::Clear(buffer.clone()),
        (_, Some(pair), _) => {
            let names = <[String; 2]>::try_from(pair.get_ref().clone()).or(Err("write copy = [\"from\", \"to\"]"));
            Operation::Copy(names.at(pair)?.map(|name| Spanned::new(pair.span(), name)))
        }
        (.., Some((code, grid))) => Operation::Run { code, grid },
        (.., None) => return Err(mistake(step, "a dispatch needs `workgroups`")),
    };
    let phase = match &spec.phase {
        None => None,
        Some(name) if name.get_ref().eq_ignore_ascii_case("setup") => Some(Phase::Setup),
        Some(name) if name.get_ref().eq_ignore_ascii_case("check") => Some(Phase::Check),
        Some(name) => return Err(mistake(name, unknown("phase", name.get_ref(), ["setup", "check"]))),
    };
    Ok(Rc::new(LoadedStep { place: Spanned::new(step.span(), ()), spec, phase, operation }))
}

/// `main` has the manifest's own steps, whose setup and check every variant shares.
fn variant(
    files: &mut ManifestFiles,
    spec: &VariantSpec,
    manifest: &Manifest,
    main: &[Rc<LoadedStep>],
) -> Checked<LoadedVariant> {
    let sources = sources(files, &spec.source)?;
    let (code, tier, apis) = match (sources.as_slice(), native(&sources[0])) {
        ([source], Some((_, language, apis))) => {
            (Code::Native { source: source.clone(), language, defines: spec.defines.clone() }, Tier::Tuned, apis)
        }
        ([source], None) if !has_extension(&*source.path, "wgsl") => {
            return Err(mistake(&spec.source, "a source's name ends in .wgsl, .ptx, .cu, .hip or .cl"));
        }
        _ => (wgsl(files, &spec.source)?, Tier::Portable, &Api::ALL[..]),
    };
    let has_macros = matches!(code, Code::Native { language, .. } if language != Language::Ptx);
    ensure!(has_macros || spec.defines.is_empty(), &spec.defines[0], "only a .cu, .hip or .cl file has macros");
    if let Some(phase) = spec.dispatch.iter().find_map(|step| step.get_ref().phase.as_ref()) {
        let why = "all of a variant's own steps are timed, or one could make its answer off the clock. \
                   Remove `phase`, or move the step to the manifest's [[dispatch]], where it serves every variant";
        return Err(mistake(phase, why));
    }
    let inherits = tier == Tier::Portable && spec.dispatch.is_empty();
    let listed = if inherits { &manifest.dispatch } else { &spec.dispatch };
    let timed = listed.iter().filter(|it| it.get_ref().phase.is_none()).map(|it| step(files, it, Some(&code)));
    let timed = timed.collect::<Checked<Vec<_>>>()?;
    ensure!(!timed.is_empty(), &spec.source, "this variant has nothing to time: add a [[variant.dispatch]]");
    let steps = main.iter().filter(|step| step.phase.is_some()).cloned().chain(timed).collect();
    Ok(LoadedVariant { name: spec.name.to_string(), tier, apis, steps })
}

/// The manifest's own steps make the first variant, if any of them is timed.
pub fn load(files: &mut ManifestFiles, manifest: &Manifest) -> Checked<Vec<LoadedVariant>> {
    let shader = manifest.shader.as_ref().map(|shader| wgsl(files, shader)).transpose()?;
    let main = manifest.dispatch.iter().map(|it| step(files, it, shader.as_ref())).collect::<Checked<Vec<_>>>()?;
    let mut variants = Vec::new();
    if main.iter().any(|step| step.phase.is_none()) {
        variants.push(LoadedVariant { name: MAIN.into(), tier: Tier::Portable, apis: &Api::ALL, steps: main.clone() });
    }
    for spec @ VariantSpec { name, .. } in &manifest.variant {
        check_name(name)?;
        ensure!(!name.get_ref().contains(','), name, "a variant's name has no comma, since --variant takes a list");
        let is_new = variants.iter().all(|other| !other.name.eq_ignore_ascii_case(name.get_ref()));
        ensure!(is_new, name, "there is a variant `{name}` already");
        variants.push(variant(files, spec, manifest, &main)?);
    }
    if variants.is_empty() {
        return Err(Mistake::At(0..0, "there is nothing to time: add a [[dispatch]]".into()));
    }
    Ok(variants)
}

//! A manifest that has been read, and checked as far as is possible before its axes have values.

use std::{path::Path, rc::Rc};

use crossflop_backends::Error;
use toml::{Spanned, Value as Toml};

use super::{
    bindings::EntryPointCache,
    files::ManifestFiles,
    hooks::Hooks,
    mistake::{Checked, Locate, ensure},
    schema::{Manifest, Name, TomlValue, items},
    scope::INDEX,
    variants::{self, LoadedVariant},
};
use crate::benchmark::{Axis, Domain, unknown};

const MOST_AXES: usize = 64;

pub struct LoadedManifest {
    pub name: String,
    pub files: ManifestFiles,
    pub parsed: Manifest,
    /// The manifest's own axes come first. Each other name that a shader lets an axis set has one with no values.
    pub axes: Vec<Axis>,
    pub variants: Vec<LoadedVariant>,
    pub hooks: Hooks,
    pub entry_points: EntryPointCache,
}

fn axis((name, given): (&Name, &TomlValue)) -> Checked<Axis> {
    let text = name.get_ref();
    let is_identifier = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || c == '_');
    ensure!(
        is_identifier && text != INDEX,
        name,
        "an axis is named as a variable is, and `i` is the index of `repeat`"
    );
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
    pub fn new(mut files: ManifestFiles, hooks: Hooks) -> Result<Rc<Self>, Error> {
        Self::load(&mut files, hooks).map(Rc::new).map_err(|it| files.locate(it))
    }

    /// Reads into `files` the sources that it lacks.
    fn load(files: &mut ManifestFiles, hooks: Hooks) -> Checked<Self> {
        let parsed = Manifest::parse(&files.text)?;
        let stem = Path::new(&files.path).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let name = parsed.name.clone().unwrap_or(Spanned::new(0..0, stem));
        variants::check_name(&name)?;
        let variants = variants::load(files, &parsed)?;

        for (index, (name, _)) in parsed.axes.entries().enumerate() {
            ensure!(index < MOST_AXES, name, "there are too many axes: the limit is {MOST_AXES}");
        }
        let mut axes = parsed.axes.entries().map(axis).collect::<Checked<Vec<_>>>()?;
        for name in variants.iter().flat_map(LoadedVariant::settable) {
            if name != INDEX && name != Axis::CHECKS && axes.iter().all(|axis| axis.name != *name) {
                axes.push(Axis::new(name, Domain::Any, []));
            }
        }
        if let Some(stray) = hooks.init.keys().chain(hooks.expect.keys()).find(|it| !parsed.buffers.has(it)) {
            Err(Error::Invalid(format!("{}: {}", files.path, unknown("buffer", stray, parsed.buffers.names()))))?;
        }
        let (name, files) = (name.into_inner(), files.clone());
        Ok(Self { name, files, parsed, axes, variants, hooks, entry_points: EntryPointCache::default() })
    }
}

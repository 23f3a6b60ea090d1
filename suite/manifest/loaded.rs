//! A manifest that has been read and checked as far as that can be done before its axes have values.

use std::path::Path;

use crossflop_backends::{Error, Result};
use toml::{Spanned, Value as Toml};

use super::{
    Bundle, Manifest,
    reference::Hooks,
    schema::{Given, Name, items},
    scope::INDEX,
    script::{self, Code, Deed, Script},
    wiring,
};
use crate::benchmark::{Axis, Domain, unknown};

const MOST_AXES: usize = 64;

pub(super) struct Custom {
    pub name: String,
    pub bundle: Bundle,
    /// The manifest's, and then one with no values for each other name that its shaders let be set.
    pub axes: Vec<Axis>,
    pub manifest: Manifest,
    pub scripts: Vec<Script>,
    pub hooks: Hooks,
    pub interfaces: wiring::Interfaces,
}

fn axis(bundle: &Bundle, name: &Name, given: &Given) -> Result<Axis> {
    let mut axis = Axis::new(name.to_string(), Domain::Any, []);
    if axis.name == INDEX || !axis.name.chars().all(|c| c.is_alphanumeric() || c == '_') || axis.name.is_empty() {
        return Err(bundle.mistake(name.span(), "an axis is named as a variable is, and `i` is the index of `repeat`"));
    }
    if axis.name == Axis::CHECKS {
        axis.domain = Axis::checks().domain;
    }
    let mut values = Vec::new();
    for item in items(given) {
        let text = match item.into_inner() {
            Toml::String(text) => text,
            Toml::Float(number) => format!("{number:?}"),
            other => other.to_string(),
        };
        Axis::read(&[&axis], &text, &mut values).map_err(|why| bundle.mistake(given.span(), why))?;
    }
    if values.is_empty() {
        Err(bundle.mistake(given.span(), "an axis needs a value"))
    } else {
        Ok(Axis { defaults: values, ..axis })
    }
}

pub(super) fn settable(scripts: &[Script]) -> impl Iterator<Item = &String> {
    scripts.iter().flat_map(|script| &script.lines).flat_map(|line| match &line.deed {
        Deed::Run(Code::Wgsl(_, settable), _) => settable.as_slice(),
        _ => &[],
    })
}

impl Custom {
    /// Reads the sources that the bundle lacks.
    pub fn load(mut bundle: Bundle, hooks: Hooks) -> Result<Self> {
        let manifest = Manifest::parse(&bundle)?;
        let stem = Path::new(&bundle.path).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let name = manifest.name.clone().unwrap_or(Spanned::new(0..0, stem));
        script::admit_name(&bundle, &name)?;
        let scripts = script::scripts(&mut bundle, &manifest)?;

        let entries = manifest.axes.entries().into_iter();
        if let Some((name, _)) = entries.as_slice().get(MOST_AXES) {
            return Err(bundle.mistake(name.span(), format!("there are too many axes: the limit is {MOST_AXES}")));
        }
        let mut axes: Vec<_> = entries.map(|(name, given)| axis(&bundle, name, given)).collect::<Result<_>>()?;
        for name in settable(&scripts).filter(|name| ![INDEX, Axis::CHECKS].contains(&name.as_str())) {
            if axes.iter().all(|axis| axis.name != *name) {
                axes.push(Axis::new(name, Domain::Any, []));
            }
        }
        if let Some(stray) = hooks.init.keys().chain(hooks.expect.keys()).find(|it| manifest.buffers.get(it).is_none())
        {
            let known = manifest.buffers.entries().into_iter().map(|(name, _)| name.get_ref());
            return Err(Error::Invalid(format!("{}: {}", bundle.path, unknown("buffer", stray, known))));
        }
        Ok(Self { name: name.into_inner(), bundle, axes, manifest, scripts, hooks, interfaces: Default::default() })
    }
}

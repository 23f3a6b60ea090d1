//! A benchmark as a run sees it, whether the catalog or a manifest defines it.

use std::rc::Rc;

use crossflop_backends::{Checks, Float};

use super::{RunArguments, Usage, axes::Chosen};
use crate::{
    catalog::{Axis, Benchmark, Offer, Scale, Value, Variant, unknown},
    custom::{Bundle, Custom, Hooks, has_extension},
};

pub(super) enum Origin {
    /// With the default size.
    Catalog(fn(Scale, Float) -> u64),
    Own(Rc<Custom>),
}

pub(super) struct Subject {
    pub name: String,
    /// Without `checks`.
    pub axes: Vec<Axis>,
    pub offers: Vec<Offer>,
    pub origin: Origin,
}

impl From<&Benchmark> for Subject {
    fn from(benchmark: &Benchmark) -> Self {
        Self {
            name: benchmark.name.into(),
            axes: benchmark.axes.clone(),
            offers: benchmark.variants.iter().map(Variant::offer).collect(),
            origin: Origin::Catalog(benchmark.default_n),
        }
    }
}

impl From<Rc<Custom>> for Subject {
    fn from(custom: Rc<Custom>) -> Self {
        Self {
            name: custom.name.clone(),
            axes: custom.axes.iter().filter(|axis| axis.name != Axis::CHECKS).cloned().collect(),
            offers: custom.offers().cloned().collect(),
            origin: Origin::Own(custom),
        }
    }
}

impl Subject {
    pub fn custom(&self) -> Option<&Rc<Custom>> {
        if let Origin::Own(custom) = &self.origin { Some(custom) } else { None }
    }

    /// Unless they are named, they are off for the catalog, and on for users' shaders.
    pub fn checks(&self, chosen: &Chosen) -> Vec<Checks> {
        let in_manifest = self.custom().and_then(|custom| custom.axes.iter().find(|axis| axis.name == Axis::CHECKS));
        let setting = |value: &Value| if *value == "on".into() { Checks::On } else { Checks::Off };
        let usual = if self.custom().is_some() { Checks::On } else { Checks::Off };
        let named = chosen.get(Axis::CHECKS).or(in_manifest.map(|axis| &axis.defaults));
        named.map_or(vec![usual], |values| values.iter().map(setting).collect())
    }
}

fn named(catalog: &[Benchmark], name: &str) -> Result<Subject, Usage> {
    if has_extension(name, "toml") {
        return Ok(Rc::new(Custom::load(Bundle::read(name)?, Hooks::default())?).into());
    }
    if has_extension(name, "wgsl") {
        return Err(Usage(format!("a shader runs by way of a manifest, which `crossflop init` writes for {name}")));
    }
    let found = catalog.iter().find(|benchmark| benchmark.name.eq_ignore_ascii_case(name));
    found.map(Subject::from).ok_or_else(|| Usage(unknown("benchmark", name, catalog.iter().map(|it| it.name))))
}

/// Each once, in the order in which they were named. With no name it is the whole catalog.
pub(super) fn subjects(catalog: &[Benchmark], arguments: &RunArguments) -> Result<Vec<Subject>, Usage> {
    let given = arguments.resident.iter().map(|custom| Ok(Rc::clone(custom).into()));
    let mut all: Vec<Subject> = Vec::new();
    for subject in given.chain(arguments.benchmarks.iter().map(|name| named(catalog, name))) {
        let subject = subject?;
        let bundle = |it: &Subject| it.custom().map(|custom| custom.bundle.clone());
        match all.iter().find(|other| other.name == subject.name) {
            Some(other) if bundle(other) == bundle(&subject) && arguments.resident.is_empty() => {}
            Some(_) => {
                return Err(Usage(format!(
                    "two benchmarks are named {}: give a manifest another `name`",
                    subject.name
                )));
            }
            None => all.push(subject),
        }
    }
    Ok(if all.is_empty() { catalog.iter().map(Subject::from).collect() } else { all })
}

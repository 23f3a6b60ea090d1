//! A benchmark as a run sees it, whether the catalog or a manifest defines it.

use std::rc::Rc;

use crossflop_backends::Checks;

use super::{RunArguments, Usage, axes::Chosen};
use crate::{
    catalog::{Axis, Benchmark, Group, Offer, RowKind, Sizes, Value, Variant, unknown},
    custom::{Bundle, Custom, Hooks},
    files::has_extension,
};

pub(super) enum Origin {
    Catalog { group: Group, kind: RowKind, default_n: Sizes, is_warm: bool },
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
            origin: Origin::Catalog {
                group: benchmark.group,
                kind: benchmark.kind,
                default_n: benchmark.default_n,
                is_warm: benchmark.is_warm,
            },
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
    pub fn kind(&self) -> Option<RowKind> {
        if let Origin::Catalog { kind, .. } = self.origin { Some(kind) } else { None }
    }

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

/// A manifest, a benchmark, or the benchmarks of a group.
fn named(catalog: &[Benchmark], name: &str) -> Result<Vec<Subject>, Usage> {
    if has_extension(name, "toml") {
        return Ok(vec![Rc::new(Custom::load(Bundle::read(name)?, Hooks::default())?).into()]);
    }
    if has_extension(name, "wgsl") {
        return Err(Usage(format!("a shader runs by way of a manifest, which `crossflop init` writes for {name}")));
    }
    let names = |benchmark: &Benchmark| [benchmark.name, benchmark.group.name()];
    let is_named = |benchmark: &&Benchmark| names(benchmark).iter().any(|known| known.eq_ignore_ascii_case(name));
    let found: Vec<_> = catalog.iter().filter(is_named).map(Subject::from).collect();
    if found.is_empty() {
        Err(Usage(unknown(
            "benchmark or group",
            name,
            catalog.iter().map(|it| it.name).chain(catalog.iter().map(|it| it.group.name())),
        )))
    } else {
        Ok(found)
    }
}

/// Each once, in the order in which they were named. With no name it is the whole catalog.
pub(super) fn subjects(catalog: &[Benchmark], arguments: &RunArguments) -> Result<Vec<Subject>, Usage> {
    let given = arguments.resident.iter().map(|custom| Subject::from(Rc::clone(custom)));
    let listed = arguments.benchmarks.iter().map(|name| named(catalog, name)).collect::<Result<Vec<_>, _>>()?;
    let mut all: Vec<Subject> = Vec::new();
    for subject in given.chain(listed.into_iter().flatten()) {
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

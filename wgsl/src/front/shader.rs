//! A shader's files and settings, and the steps that make a program of them.

use itertools::Itertools;
use naga::{
    Module, Override, ScalarKind, ShaderStage, TypeInner,
    back::{
        PipelineConstants,
        pipeline_constants::{PipelineConstantError, process_overrides},
    },
    compact::{KeepUnused, compact},
};

use super::{
    Program, Scalar, Source, limits, program, specialise,
    text::{Setting, Text},
    with_deep_stack,
};
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shader {
    /// The files, which are joined in this order.
    pub files: Vec<Source>,
    /// New values for top-level `alias`, `const` and `override` declarations, by name.
    pub settings: Vec<(String, String)>,
}

fn override_value(kind: Option<ScalarKind>, value: &str) -> Option<f64> {
    match value {
        "true" | "false" if kind == Some(ScalarKind::Bool) => Some(f64::from(value == "true")),
        // naga would drop the fraction in silence.
        _ => value.parse().ok().filter(|number: &f64| kind == Some(ScalarKind::Float) || number.fract() == 0.0),
    }
}

fn override_values(module: &Module, text: &Text, settings: &[&Setting]) -> Result<PipelineConstants> {
    let mut values = PipelineConstants::default();
    for (handle, item) in module.overrides.iter() {
        let name = item.name.as_deref().unwrap_or_default();
        let span = module.overrides.get_span(handle);
        let invalid = |fault: &str| text.invalid(span, &format!("the override `{name}` {fault}"));
        // naga knows an override that has an `@id` by that alone.
        let key = item.id.map_or(name.into(), |id| id.to_string());
        for (_, value) in settings.iter().filter(|(setting, _)| setting == name) {
            let number = override_value(module.types[item.ty].inner.scalar_kind(), value);
            values.insert(key.clone(), number.ok_or_else(|| invalid(&format!("cannot be {value}")))?);
        }
        if item.init.is_none() && !values.contains_key(&key) {
            return Err(invalid("has no value: give it one, as an axis of that name"));
        }
    }
    Ok(values)
}

/// Refuses resources other than buffers, which no backend can bind.
fn admit_resources(module: &Module, text: &Text) -> Result<()> {
    for (ty, span) in limits::variable_types(module) {
        let what = match module.types[ty].inner {
            TypeInner::Image { .. } => "textures",
            TypeInner::Sampler { .. } => "textures and their samplers",
            TypeInner::AccelerationStructure { .. } | TypeInner::RayQuery { .. } => "ray queries",
            TypeInner::BindingArray { .. } => "arrays of bindings",
            _ => continue,
        };
        return Err(text.invalid(span, &format!("{what} are not supported: a kernel's data is in buffers")));
    }
    Ok(())
}

impl Shader {
    pub fn new(path: impl AsRef<str>, source: impl AsRef<str>) -> Self {
        Self { files: vec![Source::new(path, source)], settings: Vec::new() }
    }

    #[must_use]
    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.settings.push((name.to_owned(), value.to_string()));
        self
    }

    /// The path of the last file, which is where a list of files has its entry points.
    pub fn path(&self) -> &str {
        self.files.last().map_or("", |file| &file.path)
    }

    /// The names that [`Shader::set`] takes.
    pub fn settable(&self) -> Vec<String> {
        self.files.iter().flat_map(|file| specialise::settable(&file.text)).collect()
    }

    /// The compute entry points, of which there is at least one. No override needs a value yet.
    pub fn entries(&self) -> Result<Vec<String>> {
        with_deep_stack(|| self.entries_in(&Text::join(&self.files, &self.settings)?.0.parse()?))
    }

    /// The overrides that have no default, each with its type, which is `None` for a `bool`.
    pub fn required_overrides(&self) -> Result<Vec<(String, Option<Scalar>)>> {
        with_deep_stack(|| {
            let module = Text::join(&self.files, &self.settings)?.0.parse()?;
            let scalar = |item: &Override| module.types[item.ty].inner.scalar().and_then(Scalar::of);
            let required = module.overrides.iter().filter(|(_, item)| item.init.is_none());
            Ok(required.filter_map(|(_, item)| Some((item.name.clone()?, scalar(item)))).collect())
        })
    }

    fn entries_in(&self, module: &Module) -> Result<Vec<String>> {
        let points = module.entry_points.iter().filter(|point| point.stage == ShaderStage::Compute);
        let entries: Vec<_> = points.map(|point| point.name.clone()).collect();
        if entries.is_empty() {
            return Err(Error::Invalid(format!("{}: it has no `@compute` entry point", self.path())));
        }
        Ok(entries)
    }

    /// Applies the settings and validates. Only these compute entry points are kept, or all if none is named.
    pub fn program_of(&self, wanted: &[&str]) -> Result<Program> {
        with_deep_stack(|| {
            let (text, unapplied) = Text::join(&self.files, &self.settings)?;
            let mut module = text.parse()?;
            let declared = program::variables(&module);
            let invalid = |message: String| Error::Invalid(format!("{}: {message}", self.path()));
            let is_override = |name| module.overrides.iter().any(|(_, item)| item.name.as_ref() == Some(name));
            if let Some((name, _)) = unapplied.iter().find(|(name, _)| !is_override(name)) {
                return Err(invalid(format!("no `override`, `const` or `alias` is named `{name}`")));
            }

            let entries = self.entries_in(&module)?;
            if let Some(entry) = wanted.iter().find(|name| !entries.iter().any(|entry| entry == *name)) {
                return Err(invalid(format!("it has no entry point `{entry}`, only {}", entries.join(", "))));
            }
            let is_wanted = |name: &str| wanted.is_empty() || wanted.contains(&name);
            module.entry_points.retain(|point| point.stage == ShaderStage::Compute && is_wanted(&point.name));
            compact(&mut module, KeepUnused::No);
            let info = text.validate(&module)?;

            let values = override_values(&module, &text, &unapplied)?;
            let (module, info) = match process_overrides(&module, &info, None, &values) {
                Ok((module, info)) => (module.into_owned(), info.into_owned()),
                Err(PipelineConstantError::ValidationError(error)) => return Err(text.rejection(&error)),
                Err(error) => {
                    let given = self.settings.iter().map(|(name, value)| format!("{name}={value}")).join(" ");
                    return Err(invalid(format!("its overrides cannot be set ({given}): {error}")));
                }
            };
            admit_resources(&module, &text)?;
            Ok(Program { text, module, info, declared })
        })
    }
}

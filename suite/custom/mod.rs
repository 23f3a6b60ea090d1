//! A user's own kernel: from a manifest and a case to buffers and steps. Nothing here touches a device.

mod actions;
mod buffers;
mod compare;
mod contents;
mod data;
mod expression;
mod files;
mod manifest;
mod npy;
mod number;
mod posed;
mod reference;
mod roles;
mod scope;
mod script;
mod shape;
mod starter;
mod tolerance;
mod value;
mod wiring;

use std::{path::Path, sync::Arc};

pub use buffers::Buffer;
pub use compare::{Changes, Difference};
use crossflop_backends::{Error, Result};
pub use data::write_npy;
pub use files::{Bundle, read_source};
pub use manifest::Manifest;
use manifest::{Given, Name, items};
pub use posed::Posed;
pub use reference::{Case, Element, Failure, Hook, Hooks};
pub use roles::Role;
use scope::{INDEX, Purpose};
use script::{Code, Deed, Script};
pub use starter::{Guess, Starter};
pub use tolerance::Tolerance;
use toml::{Spanned, Value as Toml};

use crate::catalog::{Axis, Domain, Offer, Params, Value, is_like, unknown};

const MOST_AXES: usize = 64;

pub struct Custom {
    pub name: String,
    pub bundle: Arc<Bundle>,
    /// The manifest's, and then one with no values for each other name that its shaders let be set.
    pub axes: Vec<Axis>,
    manifest: Manifest,
    scripts: Vec<Script>,
    hooks: Hooks,
    interfaces: wiring::Interfaces,
}

/// What is learnt by posing every case of a run.
pub struct Survey {
    /// The axes that change how the work is done, and not the work.
    pub settings: Vec<String>,
    /// Those that change nothing.
    pub idle: Vec<String>,
    pub has_expectation: bool,
    /// Whether there is an output that only other backends can bear out.
    pub is_compared: bool,
}

fn axis(bundle: &Bundle, name: &Name, given: &Given) -> Result<Axis> {
    let mut axis = Axis::new(name.to_string(), Domain::Any);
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

fn settable(scripts: &[Script]) -> impl Iterator<Item = &String> {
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
                axes.push(Axis::new(name, Domain::Any));
            }
        }
        if let Some(stray) = hooks.init.keys().chain(hooks.expect.keys()).find(|it| manifest.buffers.get(it).is_none())
        {
            let known = manifest.buffers.entries().into_iter().map(|(name, _)| name.get_ref());
            return Err(Error::Invalid(format!("{}: {}", bundle.path, unknown("buffer", stray, known))));
        }
        Ok(Self {
            name: name.into_inner(),
            bundle: Arc::new(bundle),
            axes,
            manifest,
            scripts,
            hooks,
            interfaces: Default::default(),
        })
    }

    pub fn offers(&self) -> impl Iterator<Item = &Offer> {
        self.scripts.iter().map(|script| &script.offer)
    }

    pub fn pose(&self, params: &Params, variant: &str) -> Result<Posed> {
        let at = self.offers().position(|offer| offer.name == variant);
        Posed::new(self, params, at.ok_or_else(|| Error::Failed(format!("{} has no variant `{variant}`", self.name)))?)
    }

    /// Finds every mistake that any variant has in any of these cases.
    pub fn survey(&self, cases: &[Params]) -> Result<Survey> {
        let (mut mentions, mut has_expectation, mut is_compared) = (scope::Mentions::new(), false, false);
        for (params, variant) in cases.iter().flat_map(|params| (0..self.scripts.len()).map(move |at| (params, at))) {
            let posed = Posed::new(self, params, variant).map_err(|error| match error {
                Error::Invalid(why) if !params.is_empty() => {
                    Error::Invalid(format!("{why}\n    (with {})", Value::list(params, " ")))
                }
                other => other,
            })?;
            (has_expectation, is_compared) = (posed.has_expectation, !posed.compared.is_empty());
            mentions.extend(posed.mentions);
        }
        let serves = |name: &String, purpose| mentions.contains(&(name.clone(), purpose));
        let names = || cases.first().into_iter().flat_map(Params::keys);
        let has_hooks = !self.hooks.init.is_empty() || !self.hooks.expect.is_empty();
        let idle: Vec<_> =
            names().filter(|name| !has_hooks && mentions.iter().all(|(used, _)| used != *name)).cloned().collect();
        // A sweep over `wg`, for a shader with `WG`, would time one kernel under several names.
        let unset = || settable(&self.scripts).filter(|it| names().all(|axis| axis != *it));
        for (name, _) in self.manifest.axes.entries().into_iter().filter(|(name, _)| name.get_ref() != Axis::SIZE) {
            let text = name.get_ref();
            if let Some(meant) =
                unset().find(|it| it.eq_ignore_ascii_case(text) || idle.contains(text) && is_like(text, it))
            {
                return Err(self
                    .bundle
                    .mistake(name.span(), format!("`{name}` sets nothing in the shader. Did you mean {meant}?")));
            }
        }
        let is_setting =
            |name: &&String| *name != Axis::SIZE && serves(name, Purpose::Tuning) && !serves(name, Purpose::Problem);
        Ok(Survey { settings: names().filter(is_setting).cloned().collect(), idle, has_expectation, is_compared })
    }
}

//! Makes a [`Benchmark`] of a manifest.

use std::{path::Path, rc::Rc, sync::Arc};

use crossflop_backends::{Checks, Error, Result};

use super::{
    Bundle, Custom,
    loaded::settable,
    posed::Posed,
    problem::ManifestProblem,
    reference::Hooks,
    scope::{Mentions, Purpose},
};
use crate::{
    benchmark::{Axis, Benchmark, Definition, Phase, Validation, Variant, checks_of, is_like},
    record::{Params, Value},
};

/// The manifest in a file.
pub fn load(path: &Path) -> Result<Benchmark> {
    from_bundle(Bundle::read(&path.to_string_lossy())?, Hooks::default())
}

/// A manifest that was copied out of a repository. Files that the copy lacks are looked for beside the original.
pub fn load_copy(copy: &Path, original: &Path) -> Result<Benchmark> {
    let working_path = Some(original.to_string_lossy().into_owned());
    from_bundle(Bundle { working_path, ..Bundle::read(&copy.to_string_lossy())? }, Hooks::default())
}

/// The manifest as it was when another process loaded it.
pub fn restore(definition: &Definition) -> Result<Benchmark> {
    let bundle = serde_json::from_str(&definition.snapshot).map_err(|error| Error::Failed(error.to_string()))?;
    from_bundle(bundle, Hooks::default())
}

fn variant(custom: &Rc<Custom>, index: usize) -> Variant {
    let (script, custom) = (&custom.scripts[index], Rc::clone(custom));
    let variant = Variant::new(&script.name, script.tier, script.apis, &[], move |case, plan| {
        let posed = Posed::new(&custom, &case.params, index)?;
        let spans = posed.buffers.iter().map(|buffer| plan.span(&buffer.name)).collect::<Result<Vec<_>>>()?;
        let steps = posed.steps(&spans, plan.checks())?;
        plan.untimed(Phase::Setup, steps.setup);
        plan.untimed(Phase::Check, steps.check);
        Ok(steps.timed)
    });
    Variant {
        sources: script.timed_sources().map(|text| text.to_owned().into()).collect(),
        is_expected_to_run: true,
        ..variant
    }
}

pub(super) fn from_bundle(bundle: Bundle, hooks: Hooks) -> Result<Benchmark> {
    let custom = Rc::new(Custom::load(bundle, hooks)?);
    let (bundle, [for_problems, for_validation]) = (&custom.bundle, [(); 2].map(|()| Rc::clone(&custom)));
    let snapshot = serde_json::to_string(bundle).map_err(|error| Error::Failed(error.to_string()))?;
    let definition = Definition { path: bundle.path.clone().into(), inputs: bundle.files().collect(), snapshot };
    let (checks, axes): (Vec<_>, _) = custom.axes.iter().cloned().partition(|axis| axis.name == Axis::CHECKS);
    let blank = Benchmark::ungrouped(
        &custom.name,
        Rc::new(move |case, variant| {
            let index = for_problems.scripts.iter().position(|script| script.name == variant);
            let index = index.ok_or_else(|| Error::Failed(format!("there is no variant `{variant}`")))?;
            Ok(Box::new(ManifestProblem::new(Posed::new(&for_problems, &case.params, index)?)))
        }),
    );
    Ok(Benchmark {
        axes,
        variants: (0..custom.scripts.len()).map(|index| variant(&custom, index)).collect(),
        usual_checks: Checks::On,
        default_checks: checks.first().map_or(vec![Checks::On], |axis| checks_of(&axis.defaults)),
        is_seeded: false,
        definition: Some(Arc::new(definition)),
        validate: Rc::new(move |cases| validate(&for_validation, cases)),
        ..blank
    })
}

/// Finds every mistake that any variant has in any of these cases.
fn validate(custom: &Custom, cases: &[Params]) -> Result<Validation> {
    let (mut mentions, mut needs_agreement) = (Mentions::new(), false);
    for (params, variant) in cases.iter().flat_map(|params| (0..custom.scripts.len()).map(move |at| (params, at))) {
        let posed = Posed::new(custom, params, variant).map_err(|error| match error {
            Error::Invalid(why) if !params.is_empty() => {
                Error::Invalid(format!("{why}\n    (with {})", Value::list(params, " ")))
            }
            other => other,
        })?;
        needs_agreement |= !posed.compared.is_empty();
        mentions.extend(posed.mentions);
    }
    let serves = |name: &String, purpose| mentions.contains(&(name.clone(), purpose));
    let names = || cases.first().into_iter().flat_map(Params::keys);
    let has_hooks = !custom.hooks.init.is_empty() || !custom.hooks.expect.is_empty();
    let idle: Vec<_> =
        names().filter(|name| !has_hooks && mentions.iter().all(|(used, _)| used != *name)).cloned().collect();
    // A sweep over `wg`, for a shader with `WG`, would time one kernel under several names.
    let unset = || settable(&custom.scripts).filter(|it| names().all(|axis| axis != *it));
    for (name, _) in custom.manifest.axes.entries().into_iter().filter(|(name, _)| name.get_ref() != Axis::SIZE) {
        let text = name.get_ref();
        if let Some(meant) =
            unset().find(|it| it.eq_ignore_ascii_case(text) || idle.contains(text) && is_like(text, it))
        {
            return Err(custom
                .bundle
                .mistake(name.span(), format!("`{name}` sets nothing in the shader. Did you mean {meant}?")));
        }
    }
    let is_setting =
        |name: &&String| *name != Axis::SIZE && serves(name, Purpose::Tuning) && !serves(name, Purpose::Problem);
    let warnings = idle.iter().map(|axis| format!("{}: nothing uses the axis {axis}", custom.bundle.path)).collect();
    Ok(Validation {
        settings: names().filter(is_setting).cloned().collect(),
        warnings,
        needs_agreement,
        can_save: true,
    })
}

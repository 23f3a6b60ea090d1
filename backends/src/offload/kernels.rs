//! Sets up the compiling of a device's kernels, and builds them on a machine that need have no GPU.

use std::sync::{Mutex, PoisonError};

use super::{runtime, target::Target};
use crate::{
    Api, Built, Device, Result, Step,
    cc::{Builder, Kernels},
    compile::Translator,
    translate,
};

pub(super) fn kernels(device: &Device, builder: Builder) -> Kernels {
    let dialect = if device.id.api == Api::OpenMp { &translate::OPENMP } else { &translate::OPENACC };
    Kernels::new(builder, Translator::new(dialect, device.limits), runtime::PROBE)
}

/// The first call for a target also puts the target's runtime in the cache.
fn builder(target: Target) -> Result<Builder> {
    static READY: Mutex<Vec<(Target, Builder)>> = Mutex::new(Vec::new());
    let mut ready = READY.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, builder)) = ready.iter().find(|(known, _)| *known == target) {
        return Ok(builder.clone());
    }
    let builder = target.builder()?;
    runtime::build(&target, &builder)?;
    ready.push((target, builder.clone()));
    Ok(builder)
}

pub(crate) fn build(device: &Device, step: &Step) -> Result<Option<Built>> {
    kernels(device, builder(Target::new(device.id.api, device.arch.as_deref())?)?).build(step)
}

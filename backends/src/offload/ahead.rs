//! Builds for an architecture on a machine that need have no GPU.

use std::sync::{Mutex, PoisonError};

use super::{devices::view, kernels, runtime, target::Target};
use crate::{
    Api, Device, Result, Step,
    cc::{self, Builder},
    store::Built,
};

pub(crate) fn target(api: Api, arch: &str) -> Result<Device> {
    let target = Target::new(api, Some(arch))?;
    Ok(view(&target, &target.builder()?, Device::of_arch(api, arch, cc::limits(u64::MAX))))
}

/// The first step for a target also puts its runtime in the store.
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

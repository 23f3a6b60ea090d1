//! Gives a file's devices their models, from the names in the file and those of `--model`.

use std::{collections::HashSet, str::FromStr};

use itertools::Itertools;

use super::text::{Cause, bracketed_end, quoted};
use crate::record::{DeviceEntry, DeviceKind};

/// A value of `--model`: `NAME`, or `API:INDEX=NAME`.
#[derive(Clone, Debug)]
pub struct ModelName {
    device: Option<String>,
    model: String,
}

impl FromStr for ModelName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_id = |id: &str| id.split_once(':').is_some_and(|(_, index)| index.parse::<u64>().is_ok());
        let (device, model) = match text.split_once('=') {
            Some((id, model)) if is_id(id) => (Some(id.to_lowercase()), model.trim()),
            _ => (None, text.trim()),
        };
        if model.is_empty() { Err("the name is empty") } else { Ok(Self { device, model: model.into() }) }
    }
}

/// AMD's OpenCL calls a card by its architecture: `gfx908:sramecc+:xnack-`.
fn bare_arch(device: &DeviceEntry) -> Option<&str> {
    device.name.split(':').next().filter(|arch| arch.starts_with("gfx") && !arch.contains(' '))
}

fn is_unnamed(device: &DeviceEntry) -> bool {
    device.name.is_empty() || bare_arch(device).is_some()
}

fn is_cpu(device: &DeviceEntry) -> bool {
    device.kind == Some(DeviceKind::Cpu)
}

/// The model as `run` names it, without Mesa's `(RADV NAVI31)`.
fn model(device: &DeviceEntry, file: &str) -> String {
    let plain = bracketed_end(&device.name).map(|(model, _)| model);
    match bare_arch(device).or(plain).unwrap_or(&device.name) {
        // Reports pool by model, and two files' unnamed devices need not be alike.
        "" => format!("Unnamed {} in {file}", if is_cpu(device) { "CPU" } else { "device" }),
        model => model.into(),
    }
}

/// The places of the devices that a name is for. One with no id is for all, if they are of one model, or else for
/// those that lack a name.
fn meant(devices: &[DeviceEntry], id: Option<&str>) -> Result<Vec<usize>, Cause> {
    let is_one_model = |places: &Vec<usize>| places.iter().map(|&at| &devices[at].model).all_equal_value().is_ok();
    let candidates = match id {
        Some(id) => vec![devices.iter().positions(|device| device.id == id).collect()],
        None => vec![(0..devices.len()).collect(), devices.iter().positions(is_unnamed).collect()],
    };
    let listed = devices.iter().map(|device| format!("{} {}", device.id, quoted(&device.model))).format(", ");
    candidates.into_iter().find(is_one_model).ok_or_else(|| match id {
        Some(id) => format!("--model names {}, and it has {listed}", quoted(id)),
        None => format!("say which device --model names, as DEVICE=NAME: it has {listed}"),
    })
}

/// Sets each device's model. The result is a note if some still lack a model's name.
pub(super) fn name_models(
    devices: &mut [DeviceEntry],
    file: &str,
    given: &[ModelName],
) -> Result<Option<String>, Cause> {
    // Apple's CPU and GPU have one name, and must not be taken for one processor.
    let others: HashSet<_> = devices.iter().filter(|it| !is_cpu(it)).map(|it| model(it, file)).collect();
    for device in devices.iter_mut() {
        let model = model(device, file);
        device.model = if is_cpu(device) && others.contains(&model) { model + " (CPU)" } else { model };
        device.arch = bare_arch(device).map(Into::into).or(device.arch.take());
    }
    if let Some(id) = given.iter().map(|name| name.device.as_deref()).duplicates().next() {
        return Err(format!("--model is given twice for {}", id.unwrap_or("the same devices")));
    }
    let mut unnamed: Vec<_> = devices.iter().positions(is_unnamed).collect();
    // A name with no id is first, so that it goes by the file's models, and one with an id overrules it.
    for name in given.iter().sorted_by_key(|name| name.device.is_some()) {
        let places = meant(devices, name.device.as_deref())?;
        for &at in &places {
            devices[at].model = name.model.clone();
        }
        unnamed.retain(|at| places.binary_search(at).is_err());
    }
    let ids = unnamed.iter().map(|&at| &devices[at].id).join(", ");
    Ok((!ids.is_empty()).then(|| format!("the file does not name the model of {ids}: give it with --model")))
}

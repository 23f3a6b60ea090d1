//! Gives a file's devices their ids, models and chips.

use std::{
    collections::{HashMap, HashSet},
    str::FromStr,
};

use itertools::Itertools;

use super::text::{Cause, quoted};
use crate::record::{Ceilings, DeviceEntry, DeviceKind};

/// A device as a file describes it.
#[derive(Clone, Default)]
pub(super) struct FileDevice {
    pub api: String,
    /// The tool's own index, if it gives every device one that is unique under its API.
    pub index: Option<u64>,
    pub name: String,
    /// Names the list of devices that it is in. Devices of one model in one list are twin cards.
    pub listing: String,
    pub is_cpu: bool,
    pub arch: Option<String>,
    pub driver: Option<String>,
    pub memory_bytes: Option<u64>,
    pub cache_bytes: Option<u64>,
    pub bandwidth: Option<f64>,
}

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

impl FileDevice {
    /// AMD's OpenCL calls a card by its architecture: `gfx908:sramecc+:xnack-`.
    fn bare_arch(&self) -> Option<&str> {
        self.name.split(':').next().filter(|arch| arch.starts_with("gfx") && !arch.contains(' '))
    }

    fn is_unnamed(&self) -> bool {
        self.name.is_empty() || self.bare_arch().is_some()
    }

    /// The model as `run` names it, without Mesa's `(RADV NAVI31)`.
    fn model(&self, file: &str) -> String {
        let plain = self.name.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (")).map(|(model, _)| model);
        match self.bare_arch().or(plain).unwrap_or(&self.name) {
            // Reports pool by model, and two files' unnamed devices need not be alike.
            "" => format!("Unnamed {} in {file}", if self.is_cpu { "CPU" } else { "device" }),
            model => model.into(),
        }
    }
}

pub(super) fn ids(devices: &[FileDevice]) -> Vec<String> {
    let mut counts = HashMap::new();
    let id = |device: &FileDevice| {
        let count = counts.entry(device.api.clone()).or_insert(0);
        *count += 1;
        format!("{}:{}", device.api, device.index.unwrap_or(*count - 1))
    };
    devices.iter().map(id).collect()
}

/// The devices that a name with no id is meant for: all, if they are of one model, or else those that lack a name.
fn meant_by_bare_name(devices: &[(String, FileDevice)], models: &[String]) -> Option<Vec<usize>> {
    let all: Vec<_> = (0..devices.len()).collect();
    let unnamed = all.iter().copied().filter(|&at| devices[at].1.is_unnamed()).collect();
    let is_one_model = |places: &Vec<usize>| places.iter().map(|&at| &models[at]).all_equal_value().is_ok();
    [all, unnamed].into_iter().find(is_one_model)
}

/// The name that the user gave each device. One with an id wins over one without.
fn given_names<'a>(
    devices: &[(String, FileDevice)],
    models: &[String],
    model_names: &'a [ModelName],
) -> Result<Vec<Option<&'a str>>, Cause> {
    let listed = || devices.iter().zip(models).map(|((id, _), model)| format!("{id} {}", quoted(model))).join(", ");
    let (mut names, mut named) = (vec![None; devices.len()], HashSet::new());
    for ModelName { device, model } in model_names {
        if !named.insert(device) {
            return Err(format!("--model is given twice for {}", device.as_deref().unwrap_or("the same devices")));
        }
        if let Some(wanted) = device {
            let at = devices.iter().position(|(id, _)| id == wanted);
            let at = at.ok_or_else(|| format!("--model names {}, and it has {}", quoted(wanted), listed()))?;
            names[at] = Some(model.as_str());
        } else {
            let unclear = || format!("say which device --model names, as DEVICE=NAME: it has {}", listed());
            for at in meant_by_bare_name(devices, models).ok_or_else(unclear)? {
                names[at].get_or_insert(model);
            }
        }
    }
    Ok(names)
}

/// Makes the record's entries for `devices`, which come with their ids. It adds a note if some lack a model's name.
pub(super) fn describe(
    devices: Vec<(String, FileDevice)>,
    file: &str,
    model_names: &[ModelName],
    notes: &mut Vec<String>,
) -> Result<Vec<DeviceEntry>, Cause> {
    // Apple's CPU and GPU have one name, and must not be taken for one processor.
    let others: HashSet<_> = devices.iter().filter(|(_, it)| !it.is_cpu).map(|(_, it)| it.model(file)).collect();
    let models: Vec<_> = (devices.iter().map(|(_, it)| (it.is_cpu, it.model(file))))
        .map(|(is_cpu, model)| if is_cpu && others.contains(&model) { model + " (CPU)" } else { model })
        .collect();
    let names = given_names(&devices, &models, model_names)?;

    let unnamed = devices.iter().zip(&names).filter(|((_, it), name)| it.is_unnamed() && name.is_none());
    let unnamed = unnamed.map(|((id, _), _)| id).join(", ");
    if !unnamed.is_empty() {
        notes.push(format!("the file does not name the model of {unnamed}: give it with --model"));
    }

    // No tool prints an address, so the nth of a model is taken for the nth in another list.
    let mut twins = HashMap::new();
    let entry = |(((id, device), model), name): (((String, FileDevice), String), Option<&str>)| {
        let model = name.map_or(model, Into::into);
        let count = twins.entry((device.listing.clone(), model.clone())).or_insert(0);
        *count += 1;
        DeviceEntry {
            id,
            chip: format!("{model} #{}", *count - 1),
            model,
            kind: device.is_cpu.then_some(DeviceKind::Cpu),
            arch: device.bare_arch().map(Into::into).or(device.arch),
            name: device.name,
            driver: device.driver.filter(|driver| !driver.is_empty()),
            memory_bytes: device.memory_bytes,
            cache_bytes: device.cache_bytes,
            ceilings: device.bandwidth.map(|peak| Ceilings { bandwidth: Some(peak), ..Ceilings::default() }),
            ..DeviceEntry::default()
        }
    };
    Ok(devices.into_iter().zip(models).zip(names).map(entry).collect())
}

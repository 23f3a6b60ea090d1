//! Gives a file's devices their models and chips.

use std::{
    collections::{HashMap, HashSet},
    str::FromStr,
};

use itertools::{Itertools, izip};

use super::text::{Cause, quoted};
use crate::record::{DeviceEntry, DeviceKind};

pub(super) struct FileDevice {
    /// What the file says of the device. The model and the chip are still empty.
    pub entry: DeviceEntry,
    /// Names the list of devices that it is in. Devices of one model in one list are twin cards.
    pub listing: String,
    pub has_rows: bool,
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
    let plain = device.name.strip_suffix(')').and_then(|rest| rest.rsplit_once(" (")).map(|(model, _)| model);
    match bare_arch(device).or(plain).unwrap_or(&device.name) {
        // Reports pool by model, and two files' unnamed devices need not be alike.
        "" => format!("Unnamed {} in {file}", if is_cpu(device) { "CPU" } else { "device" }),
        model => model.into(),
    }
}

/// The devices that a name with no id is meant for: all, if they are of one model, or else those that lack a name.
fn meant_by_bare_name(devices: &[DeviceEntry]) -> Option<Vec<usize>> {
    let is_one_model = |places: &Vec<usize>| places.iter().map(|&at| &devices[at].model).all_equal_value().is_ok();
    [(0..devices.len()).collect(), devices.iter().positions(is_unnamed).collect()].into_iter().find(is_one_model)
}

/// The name that the user gave each device. One with an id wins over one without.
fn given_names<'a>(devices: &[DeviceEntry], model_names: &'a [ModelName]) -> Result<Vec<Option<&'a str>>, Cause> {
    let listed = || devices.iter().map(|device| format!("{} {}", device.id, quoted(&device.model))).join(", ");
    let (mut names, mut named) = (vec![None; devices.len()], HashSet::new());
    for ModelName { device, model } in model_names {
        if !named.insert(device) {
            return Err(format!("--model is given twice for {}", device.as_deref().unwrap_or("the same devices")));
        }
        if let Some(wanted) = device {
            let at = devices.iter().position(|device| device.id == *wanted);
            let at = at.ok_or_else(|| format!("--model names {}, and it has {}", quoted(wanted), listed()))?;
            names[at] = Some(model.as_str());
        } else {
            let unclear = || format!("say which device --model names, as DEVICE=NAME: it has {}", listed());
            for at in meant_by_bare_name(devices).ok_or_else(unclear)? {
                names[at].get_or_insert(model);
            }
        }
    }
    Ok(names)
}

/// Completes the entries of the devices that have rows. It adds a note if some lack a model's name.
pub(super) fn describe(
    devices: Vec<FileDevice>,
    file: &str,
    model_names: &[ModelName],
    notes: &mut Vec<String>,
) -> Result<Vec<DeviceEntry>, Cause> {
    let used = devices.into_iter().filter(|device| device.has_rows);
    let (mut devices, listings): (Vec<_>, Vec<_>) = used.map(|device| (device.entry, device.listing)).unzip();
    // Apple's CPU and GPU have one name, and must not be taken for one processor.
    let others: HashSet<_> = devices.iter().filter(|it| !is_cpu(it)).map(|it| model(it, file)).collect();
    for device in &mut devices {
        let model = model(device, file);
        device.model = if is_cpu(device) && others.contains(&model) { model + " (CPU)" } else { model };
        device.arch = bare_arch(device).map(Into::into).or(device.arch.take());
        device.driver.take_if(|driver| driver.is_empty());
    }
    let names = given_names(&devices, model_names)?;

    let unnamed = devices.iter().zip(&names).filter(|(device, name)| is_unnamed(device) && name.is_none());
    let unnamed = unnamed.map(|(device, _)| &device.id).join(", ");
    if !unnamed.is_empty() {
        notes.push(format!("the file does not name the model of {unnamed}: give it with --model"));
    }

    // No tool prints an address, so the nth of a model is taken for the nth in another list.
    let mut twins = HashMap::new();
    for (device, listing, name) in izip!(&mut devices, listings, names) {
        device.model = name.unwrap_or(&device.model).into();
        let number = twins.entry((listing, device.model.clone())).and_modify(|number| *number += 1).or_insert(0);
        device.chip = format!("{} #{number}", device.model);
    }
    Ok(devices)
}

//! What a reader has found, and how that becomes a record whose devices have models and chips.

use std::{
    collections::{HashMap, HashSet},
    str::FromStr,
};

use itertools::Itertools;

use super::text::{Cause, bracketed_end, quoted};
use crate::{
    record::{DeviceEntry, DeviceKind, Host, Imported, Record, Row, Status, Tool},
    statistics::grouped,
};

const MOST_ROWS: usize = 100_000;

/// A record must have a start, and none of these tools prints one.
const UNKNOWN_START: &str = "1970-01-01T00:00:00Z";

pub struct Import {
    pub record: Record,
    /// What was left out, and what the user could add.
    pub notes: Vec<String>,
}

#[derive(Default)]
pub(super) struct Draft<'a> {
    /// The names of the catalog's benchmarks.
    pub reserved: &'a [&'a str],
    pub tool: &'static str,
    pub version: Option<String>,
    pub os: Option<String>,
    /// What the file says of each device. The model and the chip are still empty.
    pub devices: Vec<DeviceEntry>,
    pub devices_by_api: HashMap<String, usize>,
    /// For each device's id, a name for the list that it is in. Devices of one model in one list are twin cards.
    pub listings: HashMap<String, String>,
    pub rows: Vec<Row>,
    pub notes: Vec<String>,
}

/// The start of a row that has no figure.
pub(super) fn lacking(status: Status, reason: impl Into<String>) -> Row {
    Row { status, reason: Some(reason.into()), ..Row::default() }
}

impl Draft<'_> {
    /// Names a problem that is the tool's own. Under the catalog's name, it would be set beside a problem that it is not.
    pub fn foreign_name(&self, name: &str) -> String {
        if self.reserved.contains(&name) { format!("{}-{name}", self.tool.to_lowercase()) } else { name.into() }
    }

    pub fn add_device(&mut self, api: &str, listing: String, entry: DeviceEntry) -> String {
        let number = self.devices_by_api.entry(api.into()).and_modify(|number| *number += 1).or_default();
        let id = format!("{api}:{number}");
        self.listings.insert(id.clone(), listing);
        self.devices.push(DeviceEntry { id: id.clone(), ..entry });
        id
    }

    pub fn add(&mut self, row: Row) -> Result<(), Cause> {
        if self.rows.len() == MOST_ROWS {
            return Err(format!("the limit is {MOST_ROWS} rows"));
        }
        self.rows.push(Row { tier: "imported".into(), ..row });
        Ok(())
    }

    pub fn finish(self, file: &str, credit: Option<&str>, models: &[ModelName]) -> Result<Import, Cause> {
        let Self { tool, version, os, mut devices, listings, mut rows, mut notes, .. } = self;
        if rows.is_empty() {
            return Err(format!("it is from {tool}, but has no results"));
        }
        // A file may hold the same measurement again. Each is kept, as a variant of its own.
        let identity = |it: &Row| format!("{:?}", (&it.benchmark, &it.params, &it.device, &it.variant, &it.mode));
        for runs in grouped(&mut rows, |row| identity(row)) {
            for (number, row) in (1..).zip(runs).skip(1) {
                row.variant += &format!("#{number}");
            }
        }

        let used: HashSet<_> = rows.iter().map(|row| &row.device).collect();
        devices.retain(|device| used.contains(&device.id));
        notes.extend(name_models(&mut devices, file, models)?);
        // No tool prints an address, so the nth of a model is taken for the nth in another list.
        let twins = grouped(&mut devices, |device| (listings.get(&device.id), device.model.clone()));
        for (number, device) in twins.into_iter().flat_map(|twins| twins.into_iter().enumerate()) {
            device.chip = format!("{} #{number}", device.model);
            device.driver.take_if(|driver| driver.is_empty());
        }

        let mut record = Record {
            // This build measured nothing, so how it was compiled says nothing of the figures.
            tool: Tool { version: env!("CARGO_PKG_VERSION").into(), ..Tool::default() },
            host: Host { name: "unknown".into(), os, ..Host::default() },
            started: UNKNOWN_START.into(),
            complete: true,
            imported: Some(Imported { tool: tool.into(), version, file: file.into(), credit: credit.map(Into::into) }),
            results: rows,
            ..Record::begin(devices)
        };
        // The problems that other tools share with the catalog were all in the first release, which describes them.
        record.upgrade();
        Ok(Import { record, notes })
    }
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
fn name_models(devices: &mut [DeviceEntry], file: &str, given: &[ModelName]) -> Result<Option<String>, Cause> {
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

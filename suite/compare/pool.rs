//! One side of a comparison. It keeps so little of each record that a fleet's records fit in memory.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
    rc::Rc,
};

use super::{
    Paired,
    changes::{self, Facts},
    noise::Reading,
};
use crate::{
    files::{UsageError, public},
    record::{self, BenchmarkId, Checks, DeviceEntry, DeviceKind, Params, Record, Row, Status},
};

/// What makes two rows the same measurement, whichever host and device index they come from. It is what a row is unique
/// by in its record, with a model and an API in place of each device.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    pub model: String,
    pub api: String,
    /// Tells apart two drivers of one API for one chip: the number of such devices before it in its record.
    pub driver_index: usize,
    pub benchmark: BenchmarkId,
    /// The params as text, so that 2 and 2.0 are one value.
    pub case: String,
    pub variant: String,
    pub mode: String,
    /// The other device's model.
    pub peer: Option<String>,
    pub checks: Option<Checks>,
}

/// One processor of one machine.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Chip {
    pub host: String,
    pub address: String,
    pub model: String,
}

/// One device of one record.
pub struct PooledDevice {
    pub chip: Chip,
    pub id: String,
    pub is_gpu: bool,
    pub is_emulated: bool,
    /// The tool and the credit, where the figures are another tool's.
    pub imported: Option<String>,
    pub record: usize,
    pub started: Option<jiff::Timestamp>,
    pub(super) facts: Facts,
}

/// All that describes a row and is no result. The same row in many records shares one label.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Label {
    pub identity: Identity,
    pub name: Rc<str>,
    pub tier: String,
    pub defaults: Vec<String>,
    /// The other device's id.
    pub peer: Option<String>,
    pub(super) facts: Facts,
}

impl Label {
    fn of(record: &Record, device: &DeviceEntry, row: &Row) -> Self {
        let identity = Identity {
            model: device.model.clone(),
            api: device.api().to_lowercase(),
            driver_index: record.driver_index(device),
            benchmark: row.benchmark_id(),
            case: row.case(),
            variant: row.variant.clone(),
            mode: row.mode.clone(),
            peer: row.peer.as_ref().map(|id| record.device(id).map_or(&device.model, |peer| &peer.model).clone()),
            checks: row.checks,
        };
        Self {
            name: row.name(&identity.api).into(),
            identity,
            tier: row.tier.clone(),
            defaults: row.defaults.clone(),
            peer: row.peer.clone(),
            facts: changes::of_row(row),
        }
    }
}

#[derive(Clone)]
pub struct Observation {
    pub label: Rc<Label>,
    pub params: Rc<Params>,
    pub device: Rc<PooledDevice>,
    /// The row's index in its record.
    pub place: usize,
    /// The change from its baseline, where the two were sampled in turns.
    pub paired: Option<Paired>,
    /// The status and the reason, where there is no figure.
    pub(super) reading: Result<Reading, (Status, String)>,
}

#[derive(Default)]
pub struct Pool {
    pub observations: Vec<Observation>,
    pub records: usize,
    /// The names of the records whose runs were cut short, or lacked a device.
    pub incomplete: Vec<String>,
    labels: HashMap<Rc<Label>, Rc<Params>>,
}

impl Pool {
    /// The pool of a run that is under way, with an observation for each row, in order.
    pub fn of_run(record: &Record) -> Self {
        let mut pool = Self::default();
        pool.add("this run", record);
        pool
    }

    pub fn read(files: &[PathBuf], is_wanted: impl Fn(&Record) -> bool) -> Result<Self, UsageError> {
        let mut pool = Self::default();
        record::read_each(files, |path, record| {
            if is_wanted(&record) {
                pool.add(&path.to_string_lossy(), &record);
            }
        })?;
        Ok(pool)
    }

    /// The baselines among the `files` of the file or folder `named`. A run that failed its gate is none, unless it is
    /// named by itself. Nor can a record that is `judged` vouch for itself, unless there is no other.
    pub fn of_baselines(named: &Path, files: &[PathBuf], judged: &[PathBuf]) -> Result<Self, UsageError> {
        let judged: HashSet<_> = judged.iter().filter_map(|file| file.canonicalize().ok()).collect();
        let is_other = |file: &&PathBuf| !file.canonicalize().is_ok_and(|real| judged.contains(&real));
        let others: Vec<_> = files.iter().filter(is_other).cloned().collect();
        let is_baseline = |record: &Record| record.passed_gate != Some(false) || !named.is_dir();
        Self::read(if others.is_empty() { files } else { &others }, is_baseline)
    }

    /// `name` is what messages call the record.
    pub fn add(&mut self, name: &str, record: &Record) {
        let pooled = |device: &DeviceEntry| PooledDevice {
            chip: Chip { host: record.host.name.clone(), address: device.chip.clone(), model: device.model.clone() },
            id: device.id.clone(),
            is_gpu: device.kind.map_or(!device.api().eq_ignore_ascii_case("cpu"), DeviceKind::is_gpu),
            is_emulated: device.kind == Some(DeviceKind::Emulated),
            imported: record.imported.as_ref().map(|it| match &it.credit {
                Some(credit) => format!("{}, from {credit}", it.tool),
                None => it.tool.clone(),
            }),
            record: self.records,
            started: record.started.parse().ok(),
            facts: changes::of_device(record, device),
        };
        let devices: Vec<_> = record.devices.iter().map(|device| (device, Rc::new(pooled(device)))).collect();
        for (place, row) in record.results.iter().enumerate() {
            let Some((device, pooled)) = devices.iter().find(|(device, _)| device.id == row.device) else { continue };
            let shared = self.labels.entry(Label::of(record, device, row).into());
            let label = Rc::clone(shared.key());
            let params = Rc::clone(shared.or_insert_with(|| row.params.clone().into()));
            let lack = || (row.status, row.reason.clone().unwrap_or_else(|| "it has no figure".into()));
            let reading = Reading::of(row, device, pooled.is_gpu, record.tool.debug).ok_or_else(lack);
            let device = Rc::clone(pooled);
            self.observations.push(Observation { label, params, device, place, paired: None, reading });
        }
        self.incomplete.extend((!record.complete).then(|| public(name).into_owned()));
        self.records += 1;
    }

    pub fn models(&self, of_gpus: bool) -> BTreeSet<&str> {
        let devices = self.observations.iter().map(|it| &it.device);
        devices.filter(|device| device.is_gpu == of_gpus).map(|device| &*device.chip.model).collect()
    }
}

//! What a comparison keeps of its records. It is little enough for a fleet's.

use std::{
    collections::{BTreeSet, HashMap},
    rc::Rc,
};

use crate::record::DeviceKind;

use super::{
    changes::{self, Facts},
    identity::Identity,
    noise::Reading,
    paired::Paired,
};
use crate::{
    files::public,
    record::Params,
    record::{DeviceEntry, Record, Row, Status},
};

/// One processor of one machine.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Chip {
    pub host: String,
    pub address: String,
    pub model: String,
}

/// One device of one record.
pub struct Setting {
    pub chip: Chip,
    pub id: String,
    pub is_gpu: bool,
    pub is_emulated: bool,
    /// The tool and the credit, where the figures are another tool's.
    pub imported: Option<String>,
    /// The record's place in the pool.
    pub record: usize,
    pub started: Option<jiff::Timestamp>,
    pub(super) facts: Facts,
}

/// All of a row that is no result. The rows of a fleet share these.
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

/// One row.
#[derive(Clone)]
pub struct Observation {
    pub label: Rc<Label>,
    pub params: Rc<Params>,
    pub setting: Rc<Setting>,
    /// Its place in its record.
    pub place: usize,
    /// The status and the reason, where there is no figure.
    pub(super) reading: Result<Reading, (Status, String)>,
}

#[derive(Default)]
pub struct Pool {
    pub observations: Vec<Observation>,
    pub records: usize,
    /// The files of the records that say that they are.
    pub incomplete: Vec<String>,
    labels: HashMap<Rc<Label>, Rc<Params>>,
}

fn is_gpu(device: &DeviceEntry) -> bool {
    device.kind.map_or(!device.api().eq_ignore_ascii_case("cpu"), DeviceKind::is_gpu)
}

impl Observation {
    pub fn has_figure(&self) -> bool {
        self.reading.is_ok()
    }
}

impl Pool {
    fn shared(&mut self, record: &Record, device: &DeviceEntry, row: &Row) -> (Rc<Label>, Rc<Params>) {
        let identity = Identity::of(record, device, row);
        let label = Label {
            name: row.name(&identity.api).into(),
            identity,
            tier: row.tier.clone(),
            defaults: row.defaults.clone(),
            peer: row.peer.clone(),
            facts: changes::of_row(row),
        };
        let entry = self.labels.entry(label.into());
        (Rc::clone(entry.key()), Rc::clone(entry.or_insert_with(|| row.params.clone().into())))
    }

    /// `name` is what messages call the record.
    pub fn add(&mut self, name: &str, record: &Record) {
        let setting = |device: &DeviceEntry| Setting {
            chip: Chip { host: record.host.name.clone(), address: device.chip.clone(), model: device.model.clone() },
            id: device.id.clone(),
            is_gpu: is_gpu(device),
            is_emulated: device.kind == Some(DeviceKind::Emulated),
            imported: record.imported.as_ref().map(|it| match &it.credit {
                Some(credit) => format!("{}, from {credit}", it.tool),
                None => it.tool.clone(),
            }),
            record: self.records,
            started: record.started.parse().ok(),
            facts: changes::of_device(record, device),
        };
        let settings: Vec<_> = record.devices.iter().map(|device| (device, Rc::new(setting(device)))).collect();
        for (place, row) in record.results.iter().enumerate() {
            let Some((device, setting)) = settings.iter().find(|(device, _)| device.id == row.device) else { continue };
            let (label, params) = self.shared(record, device, row);
            let lack = || (row.status, row.reason.clone().unwrap_or_else(|| "it has no figure".into()));
            let reading = Reading::of(row, device, setting.is_gpu, record.tool.debug).ok_or_else(lack);
            self.observations.push(Observation { label, params, setting: Rc::clone(setting), place, reading });
        }
        self.incomplete.extend((!record.complete).then(|| public(name).into_owned()));
        self.records += 1;
    }

    /// Has the latest record's row at `place` judged by samples that were taken in turns with its baseline's.
    pub fn pair(&mut self, place: usize, paired: Paired) {
        let row = self.observations.iter_mut().rfind(|it| it.place == place);
        row.into_iter().flat_map(|it| &mut it.reading).for_each(|reading| reading.paired = Some(paired));
    }

    /// With all that it says of its records, and no rows.
    pub(super) fn emptied(&self) -> Self {
        Self { records: self.records, incomplete: self.incomplete.clone(), ..Self::default() }
    }

    /// The models of the GPUs, or of the other devices, that have rows.
    pub fn models(&self, of_gpus: bool) -> BTreeSet<&str> {
        let settings = self.observations.iter().map(|it| &it.setting);
        settings.filter(|setting| setting.is_gpu == of_gpus).map(|setting| &*setting.chip.model).collect()
    }
}

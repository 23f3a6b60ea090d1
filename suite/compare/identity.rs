//! What makes two rows the same measurement, whichever host and device index they come from.

use crate::record::Checks;

use crate::record::{DeviceEntry, Record, Row};

/// The Contract's identity of a row, with a model and an API in place of each device.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    pub model: String,
    pub api: String,
    /// Tells apart two drivers of one API for one chip: the number of such devices before it in its record.
    pub rival: usize,
    pub benchmark: String,
    /// A manifest may have the name of a benchmark in the catalog.
    pub is_own: bool,
    /// As text, so that 2 and 2.0 are one value.
    pub case: String,
    pub variant: String,
    pub mode: String,
    /// The other device's model.
    pub peer: Option<String>,
    pub checks: Option<Checks>,
}

impl Identity {
    pub(super) fn of(record: &Record, device: &DeviceEntry, row: &Row) -> Self {
        let before = record.devices.iter().take_while(|other| other.id != device.id);
        let is_rival =
            |it: &&DeviceEntry| (&it.chip, &it.model, it.api()) == (&device.chip, &device.model, device.api());
        Self {
            model: device.model.clone(),
            api: device.api().to_lowercase(),
            rival: before.filter(is_rival).count(),
            benchmark: row.benchmark.clone(),
            is_own: row.manifest.is_some(),
            case: row.case(),
            variant: row.variant.clone(),
            mode: row.mode.clone(),
            peer: row.peer.as_ref().map(|id| record.device(id).map_or(&device.model, |peer| &peer.model).clone()),
            checks: row.checks,
        }
    }
}

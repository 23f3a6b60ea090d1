//! What makes two rows the same measurement, whichever host and device index they come from.

use crate::record::{Checks, DeviceEntry, Record, Row};

/// What a row is unique by in its record, with a model and an API in place of each device.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    pub model: String,
    pub api: String,
    /// Tells apart two drivers of one API for one chip: the number of such devices before it in its record.
    pub driver_index: usize,
    pub benchmark: String,
    /// A manifest may have the name of a benchmark in the catalog.
    pub is_manifest: bool,
    /// The params as text, so that 2 and 2.0 are one value.
    pub case: String,
    pub variant: String,
    pub mode: String,
    /// The other device's model.
    pub peer: Option<String>,
    pub checks: Option<Checks>,
}

impl Identity {
    pub(super) fn of(record: &Record, device: &DeviceEntry, row: &Row) -> Self {
        Self {
            model: device.model.clone(),
            api: device.api().to_lowercase(),
            driver_index: record.driver_index(device),
            benchmark: row.benchmark.clone(),
            is_manifest: row.manifest.is_some(),
            case: row.case(),
            variant: row.variant.clone(),
            mode: row.mode.clone(),
            peer: row.peer.as_ref().map(|id| record.device(id).map_or(&device.model, |peer| &peer.model).clone()),
            checks: row.checks,
        }
    }
}

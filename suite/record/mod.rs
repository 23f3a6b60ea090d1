//! The result file of one run. These types are its format, and `docs/record.schema.json` is made
//! from them, so their doc comments are written for the people who read records.

mod finding;
mod folders;
mod merge;
mod name;
mod origin;
mod read;
mod row;
mod save;
mod telemetry;
mod text;
mod time;

use crossflop_backends::{Ceilings, Device, Kind, Software, Topology};
pub use finding::Finding;
pub use folders::{REPORT_ENDINGS, files, would_read};
pub use origin::{Host, Imported, Source, Statistic, Tool};
pub use read::{ReadError, is_record, read, read_each};
pub use row::{Ceiling, Concern, Mode, Profile, Row, Status, Throughput, Tuning, Unit, Warning};
pub use save::{Destination, SaveError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use telemetry::{EccErrors, Energy, Telemetry};
pub use text::{Spare, Text};
pub use time::{Clock, Interval, Sampling, Time, Timer};

use crate::catalog::Seed;

const FORMAT: u32 = 1;

/// The results of one run of crossflop. Times are in seconds, and other figures in base units.
/// Readers accept fields, tiers, modes and APIs that they do not know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(title = "crossflop record")]
pub struct Record {
    /// The version of this format.
    #[schemars(extend("const" = FORMAT))]
    pub format: u32,
    pub tool: Tool,
    pub host: Host,
    /// When the run began, in RFC 3339. An imported record has 1970-01-01T00:00:00Z, for a time that is not known.
    #[schemars(extend("format" = "date-time"))]
    pub started: String,
    /// False if some of what was asked for has no row, as when the run was cut short or a named device was absent.
    pub complete: bool,
    /// Only where the figures are another tool's, taken by its method.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub imported: Option<Imported>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sampling: Option<Sampling>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<Seed>,
    /// Only for a run with `--baseline` or `--against`. A folder's records that have false here are no baselines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passed_gate: Option<bool>,
    pub devices: Vec<DeviceEntry>,
    pub results: Vec<Row>,
    /// What the sweeps among the results show.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
}

/// A processor as one API sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DeviceEntry {
    /// API:INDEX.
    pub id: String,
    /// What the API calls the device.
    pub name: String,
    /// The same under every API.
    pub model: String,
    /// Devices with the same chip are one processor. It is the PCI address, where an API gives one.
    pub chip: String,
    #[serde(default, deserialize_with = "read::if_known", skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
    /// What its kernels are compiled for, such as sm_90 or gfx942.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub driver: Option<String>,
    /// This machine's compiler of WGSL, or of its translation, for the device. With none, see `built_by`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compiler: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_bytes: Option<u64>,
    /// The last-level cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ceilings: Option<Ceilings>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topology: Option<Topology>,
    #[serde(default, deserialize_with = "read::if_known", skip_serializing_if = "Option::is_none")]
    pub timer: Option<Timer>,
    /// The NUMA node to whose processors the device's process was bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub numa_node: Option<u32>,
    #[serde(flatten)]
    pub software: Software,
}

impl DeviceEntry {
    pub fn api(&self) -> &str {
        self.id.split_once(':').map_or(&self.id, |(api, _)| api)
    }
}

impl From<&Device> for DeviceEntry {
    fn from(device: &Device) -> Self {
        Self {
            id: device.id.to_string(),
            name: device.name.clone(),
            model: device.model.clone(),
            chip: device.chip.clone(),
            kind: Some(device.kind),
            arch: device.arch.clone(),
            driver: Some(device.driver.clone()),
            compiler: device.compiler.clone(),
            memory_bytes: device.memory_bytes,
            cache_bytes: device.cache_bytes,
            ceilings: device.ceilings,
            topology: Some(device.topology.clone()).filter(|topology| *topology != Topology::default()),
            timer: None,
            numa_node: None,
            software: Software::default(),
        }
    }
}

impl Record {
    /// A record of a run that starts now, on this host, and has no rows yet.
    pub fn begin(devices: &[Device]) -> Self {
        Self {
            format: FORMAT,
            tool: Tool::this(),
            host: Host::this(),
            started: format!("{:.0}", jiff::Timestamp::now()),
            complete: false,
            imported: None,
            sampling: None,
            seed: None,
            passed_gate: None,
            devices: devices.iter().map(DeviceEntry::from).collect(),
            results: Vec::new(),
            findings: Vec::new(),
        }
    }

    pub fn device(&self, id: &str) -> Option<&DeviceEntry> {
        self.devices.iter().find(|device| device.id == id)
    }
}

//! The record of one run: the root of the file.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{BenchmarkEntry, DeviceEntry, Finding, Host, Imported, Row, Sampling, Seed, Tool, findings};

pub(super) const FORMAT: u32 = 1;

/// The results of one run of crossflop. Times are in seconds, and other figures in base units.
/// Readers accept fields, tiers, modes and APIs that they do not know.
#[skip_serializing_none]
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
    /// Present only where the figures are another tool's, taken by its method.
    pub imported: Option<Imported>,
    /// True for a run with `--quick`, which takes few samples of small cases.
    pub quick: Option<bool>,
    pub sampling: Option<Sampling>,
    pub seed: Option<Seed>,
    /// Whether a run with `--baseline` or `--against` passed. In a folder of baselines, one that did not is ignored.
    pub passed_gate: Option<bool>,
    pub devices: Vec<DeviceEntry>,
    /// The catalog's benchmarks whose names the results have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub benchmarks: Vec<BenchmarkEntry>,
    pub results: Vec<Row>,
    /// What the sweeps among the results show. crossflop derives these anew whenever it reads the record.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
}

impl Record {
    /// A record of a run that starts now, on this host, and has no rows yet.
    pub fn begin(devices: Vec<DeviceEntry>) -> Self {
        Self {
            format: FORMAT,
            tool: Tool::this(),
            host: Host::this(),
            started: format!("{:.0}", jiff::Timestamp::now()),
            complete: false,
            imported: None,
            quick: None,
            sampling: None,
            seed: None,
            passed_gate: None,
            devices,
            benchmarks: Vec::new(),
            results: Vec::new(),
            findings: Vec::new(),
        }
    }

    pub fn device(&self, id: &str) -> Option<&DeviceEntry> {
        self.devices.iter().find(|device| device.id == id)
    }

    pub fn benchmark(&self, name: &str) -> Option<&BenchmarkEntry> {
        self.benchmarks.iter().find(|benchmark| benchmark.name == name)
    }

    /// The name of a row's benchmark, marked where a manifest could be taken for its namesake in the catalog.
    pub fn benchmark_label(&self, row: &Row) -> String {
        let is_namesake = row.manifest.is_some() && self.benchmark(&row.benchmark).is_some();
        if is_namesake { format!("{} (manifest)", row.benchmark) } else { row.benchmark.clone() }
    }

    /// Tells apart several drivers of one API for one chip: the number of such devices that come before this one.
    pub fn driver_index(&self, device: &DeviceEntry) -> usize {
        let before = self.devices.iter().take_while(|other| other.id != device.id);
        before.filter(|it| (&it.chip, &it.model, it.api()) == (&device.chip, &device.model, device.api())).count()
    }

    /// Replaces the findings with those that the present rows give.
    pub fn derive_findings(&mut self) {
        self.findings = findings::derive(&self.devices, &self.results);
    }
}

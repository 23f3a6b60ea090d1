//! The record of one run, which is the root of the file, and where it comes from: the build, the machine, or another tool.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use sysinfo::System;

use super::{BenchmarkEntry, DeviceEntry, Finding, Row, Sampling, Seed, findings};

pub(super) const FORMAT: u32 = 1;

/// The results of one run of crossflop. Times are in seconds, and other figures in base units.
/// Readers accept fields, tiers, modes and APIs that they do not know.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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
        let tool = Tool {
            version: env!("CARGO_PKG_VERSION").into(),
            commit: option_env!("CROSSFLOP_COMMIT").map(Into::into),
            compiler: option_env!("CROSSFLOP_RUSTC").map(Into::into),
            debug: cfg!(debug_assertions),
        };
        let host = Host {
            name: System::host_name().unwrap_or_else(|| "unknown".into()),
            os: System::long_os_version(),
            kernel: System::kernel_version(),
            arch: Some(std::env::consts::ARCH.into()),
        };
        let started = format!("{:.0}", jiff::Timestamp::now());
        Self { format: FORMAT, tool, host, started, devices, ..Self::default() }
    }

    pub fn device(&self, id: &str) -> Option<&DeviceEntry> {
        self.devices.iter().find(|device| device.id == id)
    }

    pub fn benchmark(&self, name: &str) -> Option<&BenchmarkEntry> {
        self.benchmarks.iter().find(|benchmark| benchmark.name == name)
    }

    /// What the record says of a row's benchmark.
    pub fn benchmark_of(&self, row: &Row) -> Option<&BenchmarkEntry> {
        self.benchmark(&row.benchmark).filter(|_| row.manifest.is_none())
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

    /// A copy of this record, with those of the older record's rows that it lacks and that `is_kept` accepts.
    ///
    /// The result is `None` if the rows cannot share a record, since one id stands for another model in each.
    pub fn with_rest_of(&self, older: &Self, is_kept: impl Fn(&Self, &Row) -> bool) -> Option<Self> {
        let key = |row: &Row| (row.device.clone(), row.benchmark_id(), row.name(""));
        let measured: HashSet<_> = self.results.iter().map(key).collect();
        let mut merged = self.clone();
        for row in older.results.iter().filter(|row| !measured.contains(&key(row)) && is_kept(older, row)) {
            for device in [&row.device].into_iter().chain(&row.peer).filter_map(|id| older.device(id)) {
                match merged.device(&device.id) {
                    Some(known) if known.model != device.model => return None,
                    Some(_) => {}
                    None => merged.devices.push(device.clone()),
                }
            }
            if merged.benchmark(&row.benchmark).is_none() {
                merged.benchmarks.extend(older.benchmark(&row.benchmark).cloned());
            }
            merged.results.push(Row { started: row.started.clone().or(Some(older.started.clone())), ..row.clone() });
        }
        merged.derive_findings();
        Some(merged)
    }
}

/// The build of crossflop that made the record.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tool {
    pub version: String,
    /// The commit that was built, with "-dirty" if its sources had been changed.
    pub commit: Option<String>,
    /// The compiler of crossflop, and so of the CPU's kernels.
    pub compiler: Option<String>,
    /// True for a debug build, whose CPU figures are too low.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub debug: bool,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Host {
    pub name: String,
    pub os: Option<String>,
    pub kernel: Option<String>,
    pub arch: Option<String>,
}

/// Where the figures of `crossflop import` come from.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Imported {
    /// "BabelStream", "clpeak" or "nvbench".
    pub tool: String,
    /// That tool's version, if its file gives one.
    pub version: Option<String>,
    /// The name of the file that was read.
    pub file: String,
    /// Who measured or published the figures.
    pub credit: Option<String>,
}

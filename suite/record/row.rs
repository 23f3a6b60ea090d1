//! The outcome of one job.

use std::collections::BTreeMap;

use crossflop_backends::{Activity, Checks};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Source, Telemetry, Time};
use crate::catalog::{Accuracy, Params};

/// One variant of one case, on one device. It is unique by benchmark, params, device, variant, mode,
/// peer and checks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend(
    "if" = { "properties": { "status": { "enum": ["skipped", "wrong", "failed"] } } },
    "then" = { "required": ["reason"], "not": { "required": ["throughput"] } },
))]
pub struct Row {
    pub benchmark: String,
    /// The name of the file that defines it, for a user's own kernel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub manifest: Option<String>,
    /// The value of each axis.
    pub params: Params,
    /// The params that were left to their defaults.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub defaults: Vec<String>,
    /// The params of a user's own kernel that change how the work is done, and not the work.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<String>,
    /// The id of one of the record's devices.
    pub device: String,
    /// The other device of a transfer between two.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peer: Option<String>,
    /// "portable", "tuned" or "library", or "imported" for another tool's figure.
    pub tier: String,
    pub variant: String,
    /// "cold": the caches were flushed before each execution. "warm": they were not. "batch": executions ran back to back.
    pub mode: String,
    /// Whether WGSL's runtime checks were on. Only a portable variant has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checks: Option<Checks>,
    /// The values that the shader's aliases and constants were given, and any other that tuning can change.
    #[serde(default, skip_serializing_if = "Params::is_empty")]
    pub constants: Params,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tuning: Option<Tuning>,
    /// A hash of the kernel's source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    pub status: Status,
    /// Why the row was skipped, is wrong or failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// True if it failed through a mistake in the user's own files, such as a native kernel that does not compile.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub invalid: bool,
    /// How many other rows gave the same outputs, where outputs were compared for want of expected ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agreeing: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<Accuracy>,
    /// What one execution does: "bytes", "flops", "operations", "items" or "hops".
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub work: BTreeMap<String, f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub throughput: Option<Throughput>,
    /// The median time over the work's "hops". Such a row has no throughput.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ceiling: Option<Ceiling>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub telemetry: Option<Telemetry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// Only in a row that was kept from an earlier run, when a narrower run replaced its baseline: when that one began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started: Option<String>,
}

/// From `run --tune`. Without it, a row has the shipped constants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tuning {
    /// The constants that differ from the shipped ones.
    pub changed: BTreeMap<String, u64>,
    /// How many combinations gave the right answer in the search.
    pub candidates: usize,
    /// The time with the shipped constants over the time with these, in the search.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gain: Option<f64>,
    /// True if the search was that of an earlier run.
    pub remembered: bool,
}

/// From `crossflop profile`: what CUPTI saw of single executions, after the row was timed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Profile {
    /// In the order in which they ran.
    pub steps: Vec<Activity>,
    /// Why the steps have no counters, and how to get them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_counters: Option<String>,
}

/// How a job is timed. A row has the name, since it may come from a version with more modes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// One execution at a time, after the caches are flushed
    Cold,
    /// One execution at a time, with no flush
    Warm,
    /// Executions back to back, with warm caches
    Batch,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cold => "cold",
            Self::Warm => "warm",
            Self::Batch => "batch",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The answer was right in every sample.
    Ok,
    /// There was nothing to check the answer against.
    Unchecked,
    /// The device lacks a feature, a library or the room.
    Skipped,
    /// The answer was wrong, or other backends gave another, or the kernel did nothing or wrote outside its arrays.
    Wrong,
    /// The compiler, the driver or the device gave an error, crashed or hung.
    Failed,
}

impl Status {
    pub fn is_fault(self) -> bool {
        matches!(self, Self::Wrong | Self::Failed)
    }
}

/// The work of one execution, over its median time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Throughput {
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub value: f64,
    pub unit: Unit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Unit {
    #[serde(rename = "B/s")]
    Bytes,
    #[serde(rename = "FLOP/s")]
    Flops,
    #[serde(rename = "OP/s")]
    Operations,
    #[serde(rename = "item/s")]
    Items,
}

impl Unit {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Bytes => "B/s",
            Self::Flops => "FLOP/s",
            Self::Operations => "OP/s",
            Self::Items => "item/s",
        }
    }
}

/// The chip's theoretical rate, where it is known.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ceiling {
    /// In the throughput's unit.
    pub value: f64,
    /// The throughput, as a percentage of the value.
    pub percent: f64,
}

/// A reason to doubt a figure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Warning {
    /// "above-ceiling", "throttled", "shared", "drifting", "coarse", "ecc" or "tuning".
    pub kind: String,
    pub text: String,
}

/// The kinds of warning that this version gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concern {
    AboveCeiling,
    Throttled,
    Shared,
    Drifting,
    Coarse,
    Ecc,
    Tuning,
}

impl Concern {
    pub fn name(self) -> &'static str {
        match self {
            Self::AboveCeiling => "above-ceiling",
            Self::Throttled => "throttled",
            Self::Shared => "shared",
            Self::Drifting => "drifting",
            Self::Coarse => "coarse",
            Self::Ecc => "ecc",
            Self::Tuning => "tuning",
        }
    }
}

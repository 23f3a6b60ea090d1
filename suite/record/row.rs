//! The outcome of one job.

use crossflop_backends::Checks;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalog::Params;

/// One variant of one case, on one device. It is unique by benchmark, params, device, variant, mode
/// and checks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend(
    "if" = { "properties": { "status": { "enum": ["skipped", "wrong", "failed"] } } },
    "then" = { "required": ["reason"], "not": { "required": ["throughput"] } },
))]
pub struct Row {
    pub benchmark: String,
    /// The value of each axis.
    pub params: Params,
    /// The params that were left to their defaults.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub defaults: Vec<String>,
    /// The id of one of the record's devices.
    pub device: String,
    /// "portable", "tuned" or "library".
    pub tier: String,
    pub variant: String,
    /// "cold": the caches were flushed before each sample.
    pub mode: String,
    /// Whether WGSL's runtime checks were on. Only a portable variant has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checks: Option<Checks>,
    /// The values that the shader's aliases and constants were given.
    #[serde(default, skip_serializing_if = "Params::is_empty")]
    pub constants: Params,
    /// A hash of the kernel's source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    pub status: Status,
    /// Why the row was skipped, is wrong or failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub throughput: Option<Throughput>,
}

/// How a job is timed. A row has the name, since it may come from a version with more modes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Cold,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cold => "cold",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The answer was right, before sampling and in the last sample.
    Ok,
    /// There was nothing to check the answer against.
    Unchecked,
    /// The device lacks a feature, a library or the room.
    Skipped,
    /// The answer was wrong, or the kernel wrote outside its arrays.
    Wrong,
    /// The compiler, the driver or the device gave an error.
    Failed,
}

impl Status {
    pub fn is_fault(self) -> bool {
        matches!(self, Self::Wrong | Self::Failed)
    }
}

/// The seconds that one execution of all the variant's steps took.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Time {
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub median: f64,
    /// The interquartile range, as a fraction of the median.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spread: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock: Option<Clock>,
    /// How many samples were left out because their stamps were zero, reversed or too long.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped: Option<usize>,
    /// In the order in which they were taken.
    #[serde(default)]
    pub samples: Vec<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Clock {
    /// The device's own timestamps, without launch latency.
    Device,
    /// The host's clock. On a GPU it includes launch latency.
    Host,
}

/// The work of one execution, over its median time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Throughput {
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub value: f64,
    pub unit: Unit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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

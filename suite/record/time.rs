//! A row's times, and how they were taken.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The seconds that one execution of all the variant's steps took.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Time {
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub median: f64,
    /// The interquartile range, as a fraction of the median.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spread: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interval: Option<Interval>,
    #[serde(default, deserialize_with = "super::read::if_known", skip_serializing_if = "Option::is_none")]
    pub clock: Option<Clock>,
    /// True if the host's wait is what the benchmark measures, so that its clock is no fall-back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub round_trip: bool,
    /// The median by the host's clock, from the first enqueue to the end of the wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<f64>,
    /// Why sampling stopped: "noise" (the spread met the target), "steady" (it stopped changing), "entropy",
    /// "timeout", "limit" (the most samples), or "criterion" (under `cargo bench`).
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<String>,
    /// In batch mode, the executions in each sample. The times are those of one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub executions: Option<u32>,
    /// How many samples were left out because their stamps were zero, reversed or too long.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped: Option<usize>,
    /// How many were left out, and taken again, because the GPU was throttled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retaken: Option<usize>,
    /// On a CPU under Linux: the share of their time that the threads were ready and had no processor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waited: Option<f64>,
    /// The median of each measurement, where `run --baseline` took several. The row is the middle one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub measurements: Vec<f64>,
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

/// Where the true median lies, if the samples are independent. It says nothing of another run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
    /// 0.95 or a little more, except with fewer than six samples.
    pub confidence: f64,
}

/// A device's clock, as measured once in the run. Nothing is subtracted from any time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Timer {
    pub clock: Clock,
    /// The smallest step between two readings that was seen. The clock's tick is no longer.
    pub resolution: f64,
    /// The median time of clearing four bytes, which is about the least that a row can show.
    pub floor: f64,
}

/// When the run's sampling stopped: the values of the flags of these names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sampling {
    /// "noise" or "entropy".
    pub rule: String,
    pub min_samples: usize,
    pub min_time: f64,
    /// As a fraction.
    pub max_noise: f64,
    pub timeout: f64,
}

//! A row's times, and how they were taken: by crossflop, or by the tool that the row was imported from.

use std::collections::BTreeMap;

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use strum::IntoStaticStr;

use super::lenient::if_known;

/// How a job is timed. A row holds the name, since a later version may have more modes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, IntoStaticStr, ValueEnum)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Mode {
    /// One execution at a time, after the caches are flushed.
    Cold,
    /// One execution at a time, with no flush.
    Warm,
    /// Executions back to back, with warm caches.
    Batch,
}

impl Mode {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The seconds that one execution of all the variant's steps took.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Time {
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub median: f64,
    /// The interquartile range, as a fraction of the median.
    pub spread: Option<f64>,
    pub interval: Option<Interval>,
    #[serde(default, deserialize_with = "if_known")]
    pub clock: Option<Clock>,
    /// True if the host's wait is what the benchmark measures, so that its clock is no fall-back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub round_trip: bool,
    /// The median by the host's clock, from the first enqueue to the end of the wait.
    pub host: Option<f64>,
    /// Why sampling stopped: "noise" (the spread met the target), "steady" (it stopped changing), "entropy",
    /// "timeout", "limit" (the most samples), or "criterion" (under `cargo bench`).
    pub stop: Option<String>,
    /// In batch mode, the executions in each sample. The times are those of one.
    pub executions: Option<u32>,
    /// How many samples were left out because their stamps were zero, reversed or too long.
    pub dropped: Option<usize>,
    /// How many samples were left out, and taken again, because the GPU was throttled.
    pub retaken: Option<usize>,
    /// The share of their time that the kernel's threads were ready and had no processor, on a CPU under Linux.
    pub waited: Option<f64>,
    /// The median of each measurement, where `run --baseline` took several. The row is the middle one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub measurements: Vec<f64>,
    /// The samples, in the order in which they were taken.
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

/// Where the true median lies, if the samples are independent. The interval says nothing of another run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
    /// The chance that the interval holds the median: 0.95 or a little more, except with fewer than six samples.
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

/// The limits at which the run's sampling stopped: the values of the flags of these names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sampling {
    /// "noise" or "entropy".
    pub rule: String,
    pub min_samples: usize,
    pub min_time: f64,
    /// The spread that is good enough, as a fraction.
    pub max_noise: f64,
    pub timeout: f64,
}

/// How another tool arrived at an imported row's figure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Source {
    /// The time that the throughput is over, or else the one that is shown. Where the tool prints no median, the row's
    /// `time.median` is this one.
    pub statistic: Statistic,
    /// What else the tool printed for the row, under its own names, in base units.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub figures: BTreeMap<String, f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Statistic {
    /// The least of the times, which gives a higher throughput than their median.
    Best,
    Mean,
    Median,
}

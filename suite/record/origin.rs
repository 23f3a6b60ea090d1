//! Where a record comes from: the build that made it, the machine, and any other tool whose figures it has.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use sysinfo::System;

/// The build of crossflop that made the record.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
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

impl Tool {
    pub(super) fn this() -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION").into(),
            commit: option_env!("CROSSFLOP_COMMIT").map(Into::into),
            compiler: option_env!("CROSSFLOP_RUSTC").map(Into::into),
            debug: cfg!(debug_assertions),
        }
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Host {
    pub name: String,
    pub os: Option<String>,
    pub kernel: Option<String>,
    pub arch: Option<String>,
}

impl Host {
    pub(super) fn this() -> Self {
        Self {
            name: System::host_name().unwrap_or_else(|| "unknown".into()),
            os: System::long_os_version(),
            kernel: System::kernel_version(),
            arch: Some(std::env::consts::ARCH.into()),
        }
    }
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Statistic {
    /// The least of the times, which gives a higher throughput than their median.
    Best,
    Mean,
    Median,
}

//! What a record says of the code that ran: a benchmark's group and kind, so that a report needs to know none by name,
//! and a variant's tier, runtime checks, tuning and revision.

use std::collections::BTreeMap;

use clap::ValueEnum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use strum::IntoStaticStr;

use super::lenient::if_known;

/// A family of the catalog's benchmarks. Groups run, and are reported, in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Group {
    Bandwidth,
    Arithmetic,
    Memory,
    Overhead,
    Algorithms,
    Ml,
    Transfers,
}

impl Group {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// What a row's figure says about its device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RowKind {
    /// The bandwidth of the device's memory, over whole arrays in order.
    Stream,
    /// The peak rate of arithmetic, without matrix units.
    VectorPeak,
    /// The peak rate of the matrix units.
    MatrixPeak,
    /// One point of a sweep over the FLOP for each byte moved.
    IntensitySweep,
    /// The read bandwidth of a working set of n 32-bit words.
    CacheBandwidth,
    /// The time of one dependent load, in a working set of n 32-bit words.
    CacheLatency,
    /// The bandwidth of workgroup memory.
    WorkgroupMemory,
    /// The rate of one other operation, such as a gather or an atomic.
    Operation,
    /// What it costs to start a kernel, by the host's clock.
    Launch,
    /// A whole algorithm, such as a sort or a matrix product.
    Algorithm,
    /// One layer of a neural network, at the shape that the params give.
    Layer,
    /// A copy of n bytes, along the route that the param `route` names.
    Transfer,
}

impl RowKind {
    /// The bytes in each of the n elements of a working set.
    pub const WORD_BYTES: u64 = 4;
}

/// What tells one benchmark's rows from another's. The name alone does not, since a user's file may take any name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, derive_more::Display)]
#[display("{name}")]
pub struct BenchmarkId {
    pub name: String,
    /// A file defines it, so a run has it only by naming that file. Moving or renaming the file keeps the id.
    pub has_file: bool,
}

/// A benchmark of the catalog.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BenchmarkEntry {
    pub name: String,
    #[serde(default, deserialize_with = "if_known")]
    pub group: Option<Group>,
    /// What it computes, in a line. The names of its axes are between backticks.
    pub summary: String,
    /// The axes besides n that say how much work there is, and not what kind. Their defaults may differ between chips.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub size_axes: Vec<String>,
    /// True if a flush would defeat it, so that its usual mode is "warm".
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub warm: bool,
}

/// Who wrote a variant, and for what. A row holds the name, since a later version may have more tiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr, ValueEnum)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Tier {
    /// One WGSL kernel, for every API.
    Portable,
    /// A kernel that is written for one kind of processor.
    Tuned,
    /// Someone else's code.
    Library,
    /// A function of the caller's, in Python.
    #[value(hide = true)]
    Function,
}

impl Tier {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::value_variants().iter().copied().find(|tier| tier.name() == name)
    }

    /// Orders tiers by their names, with the unknown ones last.
    pub fn rank(name: &str) -> usize {
        Self::named(name).map_or(usize::MAX, |tier| tier as usize)
    }
}

/// WGSL's runtime checks: bounds, division by zero, and zeroed workgroup memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Checks {
    Off,
    On,
}

/// What `run --tune` found. A row without it has the shipped constants.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tuning {
    /// The constants that differ from the shipped ones.
    pub changed: BTreeMap<String, u64>,
    /// How many combinations gave the right answer in the search.
    pub candidates: usize,
    /// The time with the shipped constants over the time with these, in the search.
    pub gain: Option<f64>,
    /// True if the search was that of an earlier run.
    pub remembered: bool,
}

/// The 32-bit FNV-1a hash of some texts, whatever their line endings. Empty texts have none.
pub fn revision<'a>(sources: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut bytes = sources.flat_map(str::bytes).filter(|&byte| byte != b'\r').peekable();
    bytes.peek()?;
    let hash = bytes.fold(0x811C_9DC5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    Some(format!("{hash:08x}"))
}

//! What a record says of its benchmarks, so that a report needs to know none by name.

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
    /// A copy of n bytes, along the route that the param `route` names.
    Transfer,
}

impl RowKind {
    /// The bytes in each of the n elements of a working set.
    pub const WORD_BYTES: u64 = 4;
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

//! What a vendor's profiler saw of a row.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

/// What CUPTI saw of single executions under `crossflop profile`, after the row was timed.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Profile {
    /// The steps of one execution, in the order in which they ran.
    pub steps: Vec<Activity>,
    /// Why the steps have no counters, and how to get them.
    pub no_counters: Option<String>,
}

/// One kernel, copy or fill, as the profiler traced it. Only a kernel has resources and counters.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Activity {
    /// A kernel's symbol, or "(copy)" or "(fill)".
    pub name: String,
    pub seconds: f64,
    pub resources: Option<Resources>,
    pub counters: Option<Counters>,
}

/// What a kernel was launched with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Resources {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The registers of each thread.
    pub registers: u32,
    /// The shared memory of each block, static and dynamic together.
    pub shared_bytes: u32,
    /// The stack of each thread, with the registers that were spilled.
    pub local_bytes: u32,
}

/// The GPU's hardware counters. A field is absent where the chip has no such counter.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Counters {
    pub dram_read_bytes: Option<f64>,
    /// This leaves out what was still in the cache when the kernel ended.
    pub dram_write_bytes: Option<f64>,
    pub l1_hit_percent: Option<f64>,
    pub l2_hit_percent: Option<f64>,
    /// The warps that were resident, of the most that could be.
    pub occupancy_percent: Option<f64>,
    /// How near each unit came to its peak rate over the kernel: "DRAM", "L2", "L1" (with shared memory),
    /// "issue" (of instructions), and the pipes "FMA", "FP64", "ALU", "tensor", "load/store" and "special".
    #[serde(default)]
    pub busy_percent: BTreeMap<String, f64>,
}

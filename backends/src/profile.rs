//! What a vendor's profiler says of a plan's steps. These types are part of the record, so their
//! doc comments are written for the people who read records.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One kernel, copy or fill, as the profiler traced it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Activity {
    /// A kernel's symbol, or "(copy)" or "(fill)".
    pub name: String,
    pub seconds: f64,
    /// Only a kernel has these.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resources: Option<Resources>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counters: Option<Counters>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Resources {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// For each thread.
    pub registers: u32,
    /// For each block, static and dynamic together.
    pub shared_bytes: u32,
    /// For each thread: its stack, and the registers that were spilled.
    pub local_bytes: u32,
}

/// From the GPU's hardware counters. A field is absent where the chip has no such counter.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Counters {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dram_read_bytes: Option<f64>,
    /// Without what was still in the cache when the kernel ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dram_write_bytes: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub l1_hit_percent: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub l2_hit_percent: Option<f64>,
    /// The warps that were resident, of the most that could be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occupancy_percent: Option<f64>,
    /// How near each unit came to its peak rate over the kernel: "DRAM", "L2", "L1" (with shared memory),
    /// "issue" (of instructions), and the pipes "FMA", "FP64", "ALU", "tensor", "load/store" and "special".
    #[serde(default)]
    pub busy_percent: BTreeMap<String, f64>,
}

//! What a GPU told of a row besides its time: the readings of its sensors, and a profiler's trace and counters.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

/// The readings of a GPU's sensors. A field is absent where the card has no such sensor.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Telemetry {
    /// The cores' clock in Hz: the median of a reading after each sample.
    pub clock: Option<f64>,
    /// The memory's clock in Hz, as sampling ended.
    pub memory_clock: Option<f64>,
    /// The temperature as sampling ended.
    pub celsius: Option<f64>,
    /// The same as `energy.watts`. In a record with no `seed` it is the driver's average over the second before.
    pub watts: Option<f64>,
    pub energy: Option<Energy>,
    pub ecc_errors: Option<EccErrors>,
}

/// The whole board's energy, while the variant ran back to back after sampling, in any mode, once its power was steady.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Energy {
    /// The energy of one execution.
    pub joules: f64,
    pub watts: f64,
    /// The bytes or FLOP for a joule, as in the row's throughput.
    pub work_per_joule: Option<f64>,
}

/// The memory errors during the row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct EccErrors {
    pub corrected: u64,
    pub uncorrected: u64,
}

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

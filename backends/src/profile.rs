//! What a vendor's profiler says of a plan's steps.

use std::collections::BTreeMap;

/// One kernel, copy or fill, as the profiler traced it.
#[derive(Debug)]
pub struct Activity {
    /// A kernel's symbol, or "(copy)" or "(fill)".
    pub name: String,
    pub seconds: f64,
    /// Only a kernel has resources and counters.
    pub resources: Option<Resources>,
    pub counters: Option<Counters>,
}

/// How a kernel was launched, and what it took of the GPU.
#[derive(Debug)]
pub struct Resources {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The registers of each thread.
    pub registers: u32,
    /// The shared memory of each block, static and dynamic together.
    pub shared_bytes: u32,
    /// The local memory of each thread: its stack, and the registers that were spilled.
    pub local_bytes: u32,
}

/// One kernel's readings of the GPU's hardware counters. A field is absent where the chip has no such counter.
#[derive(Debug)]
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
    pub busy_percent: BTreeMap<String, f64>,
}

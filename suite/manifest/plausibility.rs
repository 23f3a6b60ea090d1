//! Rates that no kernel can reach on a device, even from its first caches. A manifest that claims one has miscounted.
//!
//! They are far above any real figure, so they are never shown as ceilings.

use std::thread;

use crossflop_backends::Device;

use crate::record::Work;

/// A core at 6 GHz that moves three vectors of 64 bytes, or does 128 FLOP in f16, in each cycle.
const CORE_BYTES: f64 = 6e9 * 192.0;
const CORE_FLOPS: f64 = 6e9 * 128.0;

/// `None` where nothing bounds it.
pub(super) fn most_per_second(device: &Device, work: Work) -> Option<f64> {
    let cores = thread::available_parallelism().map_or(f64::INFINITY, |cores| cores.get() as f64);
    match (work, device.ceilings) {
        (Work::Bytes(_), _) if !device.kind.is_gpu() => Some(cores * CORE_BYTES),
        (Work::Flops(_), _) if !device.kind.is_gpu() => Some(cores * CORE_FLOPS),
        // A lane loads or stores at most 4 bytes in the cycle that it takes for 2 FLOP.
        (Work::Bytes(_), Some(chip)) => chip.f32.filter(|flops| *flops > 0.0).map(|flops| 2.0 * flops),
        // Sparse matrices double the dense rate. Rust 1.95 miscompiles an `or` of these two options here.
        (Work::Flops(_), Some(chip)) => {
            Some(2.0 * chip.matrix_fp8.unwrap_or(0.0).max(chip.matrix_f16.unwrap_or(0.0))).filter(|flops| *flops > 0.0)
        }
        _ => None,
    }
}

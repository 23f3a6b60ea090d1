//! What a sweep showed of a device.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

/// A level of the memory hierarchy, or the roofline's knee, as worked out from the rows alone.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// The id of one of the record's devices.
    pub device: String,
    /// The benchmark that was swept.
    pub benchmark: String,
    pub variant: String,
    /// "L1", "L2" and so on; "cache" where the sweep does not show which; "memory"; or "knee".
    pub name: String,
    /// For a cache, the largest working set of the sweep that ran at half its speed or more, and nearer to
    /// it than to the next level's.
    pub bytes: Option<u64>,
    /// For a cache, the next working set of the sweep. The size that a kernel can use lies between the two.
    pub exceeded_at: Option<u64>,
    /// The bandwidth of a level, or of the roof on the knee's left, in B/s.
    pub bandwidth: Option<f64>,
    /// The seconds of one dependent load.
    pub latency: Option<f64>,
    /// The roof on the knee's right, in FLOP/s.
    pub peak: Option<f64>,
    /// The FLOP per byte at which the two roofs meet.
    pub intensity: Option<f64>,
}

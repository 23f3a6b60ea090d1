//! What a GPU's sensors said of a row.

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

//! The switch for WGSL's runtime checks.

use serde::{Deserialize, Serialize};

/// WGSL's runtime checks: bounds, division by zero, and zeroed workgroup memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Checks {
    #[default]
    Off,
    On,
}

//! How near a right answer came to being wrong.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Of all the numbers that were checked, the one that used the most of its tolerance. Both fields are absolute.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Accuracy {
    /// How far the number was from the expected value.
    pub error: f64,
    /// How far it was allowed to be. This is 0 where the answer has to be exact.
    pub allowed: f64,
}

impl Accuracy {
    pub const EXACT: Self = Self { error: 0.0, allowed: 0.0 };

    pub fn of(found: f64, expected: f64, allowed: f64) -> Self {
        Self { error: (found - expected).abs(), allowed }
    }

    /// A NaN never passes. That is what an element holds until it is written.
    pub fn passes(self) -> bool {
        self.error <= self.allowed
    }

    /// The part of the tolerance that the error uses.
    pub fn share(self) -> f64 {
        if self.error == 0.0 { 0.0 } else { self.error / self.allowed }
    }

    /// The one that uses more of its tolerance. Between two with no error, it is the one that had more room.
    #[must_use]
    pub fn worse(self, other: Self) -> Self {
        if (other.share(), other.allowed) > (self.share(), self.allowed) { other } else { self }
    }
}

//! How far a row can be trusted: its status, its warnings, and how near a right answer came to being wrong.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{AsRefStr, EnumCount, IntoStaticStr};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, EnumCount, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    /// The answer was right in every sample.
    Ok,
    /// There was nothing to check the answer against.
    #[default]
    Unchecked,
    /// The device lacks a feature, a library or the room.
    Skipped,
    /// The answer was wrong, or other backends gave another, or the kernel did nothing or wrote outside its arrays.
    Wrong,
    /// The compiler, the driver or the device gave an error, crashed or hung.
    Failed,
}

impl Status {
    /// The status as a record spells it.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The status as a table shows it, with a fault in capitals.
    pub fn label(self) -> &'static str {
        match self {
            Self::Wrong => "WRONG",
            Self::Failed => "FAILED",
            other => other.name(),
        }
    }

    pub fn is_fault(self) -> bool {
        matches!(self, Self::Wrong | Self::Failed)
    }

    /// Whether a row with this status may have a figure.
    pub fn is_measured(self) -> bool {
        matches!(self, Self::Ok | Self::Unchecked)
    }
}

/// A reason to doubt a figure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Warning {
    /// "above-ceiling", "throttled", "shared", "drifting", "coarse", "ecc", "tuning" or "overhead".
    pub kind: String,
    pub text: String,
}

/// The kinds of warning that this version gives. A warning holds the name, since a later version may have more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, AsRefStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Concern {
    AboveCeiling,
    Throttled,
    Shared,
    Drifting,
    Coarse,
    Ecc,
    Tuning,
    Overhead,
}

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

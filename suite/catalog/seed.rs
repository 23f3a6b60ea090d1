//! The number that a run's inputs are made from.

use std::hash::{BuildHasher, RandomState};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::scramble;

/// The seed of the catalog's inputs. `run --seed` takes it, and makes the same inputs again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Seed(pub u32);

impl Seed {
    pub fn random() -> Self {
        Self(RandomState::new().hash_one(()) as u32)
    }

    /// The seed of a second set of inputs for the same run.
    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0.wrapping_add(1))
    }

    /// What [`scramble`] takes to make one of this seed's sequences. Each `stream` is a sequence of its own.
    pub(super) fn stream(self, stream: u64) -> u64 {
        scramble(scramble(1, self.0.into()), stream)
    }
}

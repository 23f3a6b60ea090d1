//! The sequences of random numbers that a run's seed gives.

use super::{Seed, scramble};

impl Seed {
    /// What [`scramble`] takes to make one of this seed's sequences. Each `stream` is a sequence of its own.
    pub(super) fn stream(self, stream: u64) -> u64 {
        scramble(scramble(1, self.0.into()), stream)
    }
}

//! Random numbers as a function of a seed and an index, so that any thread can make any part of an input.

use crate::record::Seed;

/// The output function of SplitMix64 (Steele, Lea and Flood, 2014), on its `index`th state.
#[inline(always)]
pub fn scramble(seed: u64, index: u64) -> u64 {
    let z = seed.wrapping_add(index.wrapping_mul(0x9E37_79B9_7F4A_7C15));
    let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ (z >> 31)
}

impl Seed {
    /// The seed that [`scramble`] takes to make one of this run's independent sequences.
    pub(crate) fn stream(self, stream: u64) -> u64 {
        scramble(scramble(1, self.0.into()), stream)
    }
}

//! A random permutation of the numbers under a length, as a function that needs no table.
//!
//! The function is a Feistel network on the fewest bits that hold those numbers, applied again until the result is in
//! range (Black and Rogaway's cycle walking, 2002).

#[derive(Clone, Copy, Debug)]
pub struct Shuffle {
    pub len: u64,
    pub bits: u32,
}

/// The network's round function. The result has `bits` bits, at most 16.
#[inline(always)]
fn hash(half: u32, key: u32, bits: u32) -> u32 {
    let mixed = (half + key).wrapping_mul(0x9E37_79B9);
    ((mixed ^ (mixed >> 15)).wrapping_mul(0x85EB_CA6B) >> 16) & ((1 << bits) - 1)
}

impl Shuffle {
    /// `len` is from 1 to 2³².
    pub fn new(len: u64) -> Self {
        Self { len, bits: len.next_power_of_two().ilog2() }
    }

    /// Applies the rounds until the number is in range. Each changes one half by a hash of the other, and undoes itself.
    #[inline(always)]
    fn walk(self, mut x: u64, rounds: [usize; 4]) -> u64 {
        let widths = [self.bits / 2, self.bits - self.bits / 2];
        loop {
            let mut halves = [x as u32 & ((1 << widths[0]) - 1), (x >> widths[0]) as u32];
            for round in rounds {
                halves[round % 2] ^= hash(halves[1 - round % 2], (round as u32 + 1) << 16, widths[round % 2]);
            }
            x = u64::from(halves[1] << widths[0] | halves[0]);
            if x < self.len {
                return x;
            }
        }
    }

    /// The number at `position`, which is under the length.
    #[inline(always)]
    pub fn at(self, position: u64) -> u64 {
        self.walk(position, [0, 1, 2, 3])
    }

    pub fn position_of(self, number: u64) -> u64 {
        self.walk(number, [3, 2, 1, 0])
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn each_number_has_one_position() {
        for len in [1, 2, 3, 64, 65, 1009, 1 << 13, 1 << 32] {
            let shuffle = Shuffle::new(len);
            for position in (0..len).rev().take(1 << 13) {
                let number = shuffle.at(position);
                assert!(number < len && shuffle.position_of(number) == position, "{position} of {len}");
            }
        }
    }

    #[test]
    fn a_prefetcher_finds_no_stride_in_it() {
        let shuffle = Shuffle::new(1 << 22);
        let strides: HashSet<_> =
            (0..4096).map(|position| shuffle.at(position + 1).abs_diff(shuffle.at(position))).collect();
        assert!(strides.len() > 4070 && strides.iter().filter(|&&stride| stride < 1024).count() < 10);
    }
}

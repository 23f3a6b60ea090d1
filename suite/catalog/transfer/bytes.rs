//! What a transfer carries, and the check that all of it arrived.

use rayon::prelude::*;

use super::ARRAYS;
use crate::catalog::{Accuracy, Outputs, Seed, Stop, scramble};

/// Eight random bytes. None is one that poison has, from 0xA0 to 0xAF, so each that is missing shows.
#[inline(always)]
fn word(seed: u64, index: u64) -> [u8; 8] {
    const EACH: u64 = u64::MAX / 255;
    let random = scramble(seed, index);
    let differing = ((random >> 4) ^ (0xA * EACH)) & (0xF * EACH);
    (random | (!(differing + 0xF * EACH) & (0x10 * EACH))).to_le_bytes()
}

/// `first` is a multiple of 8.
pub(super) fn make(seed: Seed, copy: usize, first: u64, bytes: &mut [u8]) {
    let (seed, (words, rest)) = (seed.stream(copy as u64), bytes.as_chunks_mut());
    words.iter_mut().enumerate().for_each(|(at, into)| *into = word(seed, first / 8 + at as u64));
    rest.copy_from_slice(&word(seed, first / 8 + words.len() as u64)[..rest.len()]);
}

pub(super) fn compare(outputs: &mut dyn Outputs, seed: Seed, copy: usize, n: u64) -> Result<Accuracy, Stop> {
    const BATCH: u64 = 1 << 24;
    const BLOCK: usize = 1 << 12;
    let array = ARRAYS[copy][1];
    for first in (0..n).step_by(BATCH as usize) {
        let (_, bytes) = outputs.bytes(array, first..n.min(first + BATCH))?;
        let wrong = bytes.par_chunks(BLOCK).with_min_len(16).enumerate().find_map_first(|(block, found)| {
            let (first, expected) = (first + (block * BLOCK) as u64, &mut [0; BLOCK][..found.len()]);
            make(seed, copy, first, expected);
            let at = if found == expected { None } else { found.iter().zip(&*expected).position(|(a, b)| a != b) }?;
            Some(format!("byte {} of what {array} is {:#04x}, not {:#04x}", first + at as u64, found[at], expected[at]))
        });
        wrong.map_or(Ok(()), |wrong| Err(Stop::Wrong(wrong)))?;
    }
    Ok(Accuracy::EXACT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bytes_take_every_value_but_those_of_poison() {
        let mut bytes = vec![0; 1 << 16];
        make(Seed(0), 0, 0, &mut bytes);
        assert!((0..=255).all(|value| bytes.contains(&value) != (0xA0..=0xAF).contains(&value)));
    }
}

//! Random integer inputs, as functions of a seed and an index. Sums of words wrap, so they are exact in any order.

use crossflop_backends::Element;
use rayon::prelude::*;

use crate::{
    benchmark::{Contents, Tensor, scramble},
    record::Seed,
};

#[derive(Clone, Copy)]
pub struct Words {
    seed: u64,
    set_bits: u32,
}

impl Words {
    pub fn new(seed: Seed) -> Self {
        Self { seed: seed.stream(0), set_bits: 0 }
    }

    /// Odd words, for the terms of a sum: one that is left out, even many times over, cannot wrap to nothing.
    pub fn odd(seed: Seed) -> Self {
        Self { set_bits: 1, ..Self::new(seed) }
    }

    #[inline(always)]
    pub fn at(self, index: u64) -> u32 {
        (scramble(self.seed, index) >> 32) as u32 | self.set_bits
    }

    pub fn input(self, name: &str, len: u64) -> Tensor {
        Tensor::input(name, [len], Contents::of(Element::U32, move |index| self.at(index)))
    }
}

#[inline(always)]
pub fn sum(terms: impl IntoIterator<Item = u32>) -> u32 {
    terms.into_iter().fold(0, u32::wrapping_add)
}

/// Deals `len` terms out in turn to as few sums as can take them, with at most `each` in a sum.
pub fn interleaved_sums(len: u64, each: u64, term: impl Fn(u64) -> u32 + Sync) -> Vec<u32> {
    let sums = len.div_ceil(each) as usize;
    (0..sums).into_par_iter().map(|first| sum((first as u64..len).step_by(sums).map(&term))).collect()
}

/// The exclusive prefix sums, followed by the total.
pub fn prefix_sums(terms: impl IntoIterator<Item = u32>) -> Vec<u32> {
    let sums = terms.into_iter().scan(0_u32, |sum, term| {
        *sum = sum.wrapping_add(term);
        Some(*sum)
    });
    [0].into_iter().chain(sums).collect()
}

/// Writes the bytes of a sequence of 64-bit words, starting at its byte `first`, which is a multiple of 8.
#[inline(always)]
pub fn fill_bytes(first: u64, bytes: &mut [u8], word: impl Fn(u64) -> u64) {
    let (whole, rest) = bytes.as_chunks_mut();
    for (at, into) in whole.iter_mut().enumerate() {
        *into = word(first / 8 + at as u64).to_le_bytes();
    }
    rest.copy_from_slice(&word(first / 8 + whole.len() as u64).to_le_bytes()[..rest.len()]);
}

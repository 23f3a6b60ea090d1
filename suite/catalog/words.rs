//! Random 32-bit words, for the benchmarks of memory. Their sums wrap, so they are exact in any order.

use super::{Accuracy, Contents, Element, Outputs, Seed, Stop, Tensor, check, scramble};

#[derive(Clone, Copy)]
pub(super) struct Words(u64);

impl Words {
    pub fn new(seed: Seed) -> Self {
        Self(seed.stream(0))
    }

    #[inline(always)]
    pub fn at(self, index: u64) -> u32 {
        (scramble(self.0, index) >> 32) as u32
    }

    pub fn input(self, name: &'static str, len: u64) -> Tensor {
        Tensor::input(name, [len], Contents::of(Element::U32, move |index| self.at(index)))
    }
}

#[inline(always)]
pub(super) fn sum(terms: impl IntoIterator<Item = u32>) -> u32 {
    terms.into_iter().fold(0, u32::wrapping_add)
}

/// The sum of the terms before each one, and then of all.
pub(super) fn prefix_sums(terms: impl IntoIterator<Item = u32>) -> Vec<u32> {
    let sums = terms.into_iter().scan(0_u32, |sum, term| {
        *sum = sum.wrapping_add(term);
        Some(*sum)
    });
    [0].into_iter().chain(sums).collect()
}

pub(super) fn compare(outputs: &mut dyn Outputs, array: &str, expected: &[u32]) -> Result<Accuracy, Stop> {
    check::each(outputs, (array, expected.len() as u64), 0.0, |i| expected[i as usize].into())
}

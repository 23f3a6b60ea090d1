//! Random float inputs of ±[1, 2), as functions of a seed and an index.
//!
//! Nothing is stored, so a check needs no copy of a gigabyte of input, and any thread can make any part. No term is
//! near zero, so each one that is missing shows in a result.

use crossflop_backends::Element;

use crate::{
    benchmark::{Contents, scramble},
    record::Seed,
};

#[derive(Clone, Copy, Debug)]
pub struct Values {
    element: Element,
    seed: u64,
    /// A mask of the bits of an `f64` that the element type can hold.
    precision: u64,
    positive_from: u64,
    scale: f64,
}

const SIGN: u64 = 1 << 63;
const FRACTION: u64 = (1 << 52) - 1;

impl Values {
    /// Each `stream` is an independent sequence.
    pub fn new(seed: Seed, stream: u64, element: Element) -> Self {
        let precision = !0 << (Element::F64.fraction_bits() - element.fraction_bits());
        Self { element, seed: seed.stream(stream), precision, positive_from: u64::MAX, scale: 1.0 }
    }

    /// The sequences of streams 1 to N, for a problem's inputs.
    pub fn streams<const N: usize>(seed: Seed, element: Element) -> [Self; N] {
        std::array::from_fn(|at| Self::new(seed, at as u64 + 1, element))
    }

    #[must_use]
    pub fn positive_from(self, index: u64) -> Self {
        Self { positive_from: index, ..self }
    }

    /// `scale` is a power of two.
    #[must_use]
    pub fn scaled(self, scale: f64) -> Self {
        Self { scale, ..self }
    }

    /// The value at an index, which the element type holds exactly.
    #[inline(always)]
    pub fn at(&self, index: u64) -> f64 {
        let random = scramble(self.seed, index);
        let kept = if index < self.positive_from { SIGN | FRACTION } else { FRACTION };
        f64::from_bits(1.0_f64.to_bits() | random & kept & self.precision) * self.scale
    }
}

impl From<Values> for Contents {
    fn from(values: Values) -> Self {
        Self::narrowed(values.element, move |index| values.at(index))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_bit_that_the_range_leaves_free_is_random() {
        let values = Values::new(Seed(0), 0, Element::F32);
        let samples: Vec<_> = (0..4096).map(|index| values.at(index)).collect();
        assert!(samples.iter().all(|&value| (1.0..2.0).contains(&value.abs()) && f64::from(value as f32) == value));
        for bit in (0..23).chain([31]) {
            let ones = samples.iter().filter(|&&value| (value as f32).to_bits() >> bit & 1 == 1).count();
            assert!((1900..2200).contains(&ones), "bit {bit} is set in {ones} of 4096");
        }
    }

    #[test]
    fn streams_are_not_shifted_copies_of_each_other() {
        let bits = |stream| (0..1000).map(move |index| Values::new(Seed(0), stream, Element::F64).at(index).to_bits());
        let distinct: std::collections::HashSet<_> = (0..4).flat_map(bits).collect();
        assert_eq!(distinct.len(), 4000);
    }
}

//! Normal random inputs, as functions of a seed and an index.
//!
//! One hash picks four elements from a table of normal numbers, so a core makes gigabytes a second, and a check needs
//! no copy of an input.

use std::{
    f64::consts::TAU,
    sync::{Arc, LazyLock, OnceLock},
};

use crate::catalog::common::*;

/// The entries of a table, which then fits in a core's first cache.
const ENTRIES: usize = 1 << 13;

/// No number is further than this from 0, in standard deviations.
const FURTHEST: f64 = 4.0;

/// The least normal f16. A device may take a smaller input for zero, so there is none.
pub const LEAST: f64 = 1.0 / (1 << 14) as f64;

/// Standard normal numbers by the Box-Muller transform, each followed by its negative.
static STANDARD: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let uniform = |stream, index| ((scramble(stream, index) >> 11) as f64 + 0.5) / (1_u64 << 53) as f64;
    let normal = |index| (-2.0 * uniform(1, index).ln()).sqrt() * (TAU * uniform(2, index)).cos();
    (0..).map(normal).filter(|z| z.abs() < FURTHEST).flat_map(|z| [z, -z]).take(ENTRIES).collect()
});

/// Rounds to the nearest number of a float type, and away from its subnormal numbers.
pub fn rounded(element: Element, value: f64) -> f64 {
    let least = if element == Element::Fp8 { 1.0 / 64.0 } else { LEAST };
    let size = value.abs().max(least);
    let step = size.log2().floor().exp2() * element.epsilon();
    ((size / step).round() * step).copysign(value)
}

/// Two 4-bit integers in a byte, each 8 more than a rounded normal number. The entries are paired far apart.
fn nibbles(entry: usize, deviation: f64) -> f64 {
    let nibble = |entry: usize| (STANDARD[entry % ENTRIES] * deviation + 8.0).round().clamp(0.0, 15.0);
    nibble(entry) + 16.0 * nibble(entry / 2 * 2731 + entry % 2 * (ENTRIES / 2))
}

struct Table {
    values: [f32; ENTRIES],
    /// The bits of each value. A type of one byte has them in the low byte.
    bits: [u16; ENTRIES],
}

#[derive(Clone)]
pub struct Normal {
    element: Element,
    deviation: f64,
    seed: u64,
    table: Arc<OnceLock<Box<Table>>>,
}

impl Normal {
    /// Numbers of mean 0 in f16, bf16 or fp8. In u8, each is a pair of 4-bit integers of mean 8.
    pub fn new(seed: Seed, stream: u64, element: Element, deviation: f64) -> Self {
        Self { element, deviation, seed: seed.stream(stream), table: Arc::default() }
    }

    fn table(&self) -> &Table {
        self.table.get_or_init(|| {
            let value = |entry| match self.element {
                Element::U8 => nibbles(entry, self.deviation),
                float => rounded(float, STANDARD[entry] * self.deviation),
            };
            let values: [f32; ENTRIES] = std::array::from_fn(|entry| value(entry) as f32);
            let bits = values.map(|value| match self.element.encode(value.into())[..] {
                [first, second] => u16::from_ne_bytes([first, second]),
                ref byte => byte[0].into(),
            });
            Box::new(Table { values, bits })
        })
    }

    /// Sets each item to what `pick` makes of the table's entry for its index.
    #[inline(always)]
    fn pick<T>(&self, first: u64, into: &mut [T], pick: impl Fn(usize) -> T) {
        let of_hash = |hash: u64, place: u64| pick((hash >> (16 * place)) as usize % ENTRIES);
        let one = |(index, into): (u64, &mut T)| *into = of_hash(scramble(self.seed, index / 4), index % 4);
        let (head, rest) = into.split_at_mut(into.len().min(first.wrapping_neg() as usize % 4));
        let (fours, tail) = rest.as_chunks_mut::<4>();
        (first..).zip(head).for_each(one);
        (4 * (first.div_ceil(4) + fours.len() as u64)..).zip(tail).for_each(one);
        for (index, four) in (first.div_ceil(4)..).zip(fours) {
            let hash = scramble(self.seed, index);
            *four = [of_hash(hash, 0), of_hash(hash, 1), of_hash(hash, 2), of_hash(hash, 3)];
        }
    }

    /// The values from index `first` on.
    pub fn read(&self, first: u64, into: &mut [f64]) {
        let values = &self.table().values;
        self.pick(first, into, |entry| values[entry].into());
    }

    /// The same as bytes, which are aligned for the type.
    pub fn write(&self, first: u64, bytes: &mut [u8]) {
        let bits = &self.table().bits;
        match self.element.bytes() {
            1 => self.pick(first, bytes, |entry| bits[entry] as u8),
            _ => self.pick(first, bytemuck::cast_slice_mut(bytes), |entry| bits[entry]),
        }
    }
}

impl From<&Normal> for Contents {
    fn from(normal: &Normal) -> Self {
        let normal = normal.clone();
        Self::in_parts(normal.element, move |first, bytes| normal.write(first, bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(normal: &Normal, first: u64, len: usize) -> Vec<f64> {
        let mut values = vec![0.0; len];
        normal.read(first, &mut values);
        values
    }

    #[test]
    fn the_numbers_have_the_moments_of_a_normal_distribution_and_no_neighbour_predicts_another() {
        let all = values(&Normal::new(Seed(0), 1, Element::F16, 1.0), 0, 1 << 16);
        let mean = |term: &dyn Fn(&[f64]) -> f64| all.windows(2).map(term).sum::<f64>() / all.len() as f64;
        assert!(mean(&|it| it[0]).abs() < 0.02 && mean(&|it| it[0] * it[1]).abs() < 0.02);
        assert!((mean(&|it| it[0].powi(2)) - 1.0).abs() < 0.05 && (mean(&|it| it[0].powi(4)) - 3.0).abs() < 0.3);
    }

    #[test]
    fn any_part_has_the_same_values_as_the_whole_and_as_its_bytes() {
        for (element, deviation) in
            [(Element::F16, 0.01), (Element::Bf16, 1.0), (Element::Fp8, 64.0), (Element::U8, 2.5)]
        {
            let normal = Normal::new(Seed(0), 1, element, deviation);
            let (whole, mut words, mut widened) = (values(&normal, 0, 4096), [0_u16; 4096], [0.0; 4096]);
            let bytes = &mut bytemuck::cast_slice_mut(&mut words)[..element.bytes_for(4096) as usize];
            normal.write(0, bytes);
            element.widen(bytes, &mut widened);
            assert_eq!(whole, widened);
            for (first, len) in itertools::iproduct!(0..5, 0..10) {
                assert_eq!(values(&normal, first as u64, len), whole[first..][..len]);
            }
        }
    }
}

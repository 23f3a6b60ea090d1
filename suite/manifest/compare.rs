//! Compares two contents of a buffer number by number, each within its tolerance. Padding is not looked at.
//!
//! A float may be off by a fraction of its own size. One that has cancelled to nearly 0 errs as much as the numbers
//! around it do, so a typical size is the least that the fraction is taken of. Huge numbers must not set that size for
//! small ones that have nothing to do with them. The numbers are therefore split into groups wherever the histogram of
//! their exponents has a valley, and each group has its own typical size.

use std::ops::Range;

use crossflop_backends::Scalar;
use itertools::Itertools;
use rayon::prelude::*;

use super::{
    number::Number,
    shape::{Field, Shape, place},
};
use crate::{benchmark::Difference, record::Accuracy};

#[derive(Clone, Copy, Debug, Default)]
pub struct Tolerance {
    pub relative: Option<f64>,
    /// An error that any number may have, whatever its size.
    pub absolute: f64,
}

impl Tolerance {
    pub const EXACT: Self = Self { relative: Some(0.0), absolute: 0.0 };

    fn allowed(self, scalar: Scalar, expected: f64, typical: &TypicalSizes) -> f64 {
        // The defaults are wide enough for another order of rounding in a sum of some thousand terms.
        let default = match scalar {
            Scalar::F16 => 1e-2,
            Scalar::F32 => 1e-4,
            Scalar::F64 => 1e-12,
            _ => 0.0,
        };
        let size = if scalar.is_float() { expected.abs().max(typical.0[exponent(expected)]) } else { 1.0 };
        (self.relative.unwrap_or(default) * size).max(self.absolute)
    }
}

const EXPONENTS: usize = 2048;
/// A valley is at least this many powers of two wide. It has under a quarter of the numbers of the busiest such stretch
/// below it.
const VALLEY: usize = 6;
/// Fewer numbers than this below a valley may have cancelled by chance, and make no group.
const FEWEST: u64 = 3;
/// No rounding explains a gap of this many powers of two, so such a gap always ends a group.
const WIDE_GAP: usize = 64;
/// A group's typical size is at most this many powers of two above that of its smallest sixteenth.
const WIDEST: usize = 10;

fn exponent(number: f64) -> usize {
    (number.abs().to_bits() >> 52) as usize
}

/// The typical size for the numbers of each exponent.
struct TypicalSizes(Vec<f64>);

/// Splits all the exponents into groups, from the smallest up.
fn groups(counts: &[u64]) -> Vec<Range<usize>> {
    let count = |range: Range<usize>| counts[range.start..range.end.min(EXPONENTS)].iter().sum::<u64>();
    let (mut groups, mut start, mut busiest) = (Vec::new(), 0, 0);
    for end in (1..EXPONENTS).filter(|end| counts[end - 1] > 0) {
        busiest = busiest.max(count(start.max(end.saturating_sub(VALLEY))..end));
        let is_valley =
            busiest >= FEWEST && 4 * count(end..end + VALLEY) < busiest && count(end + VALLEY..EXPONENTS) > 0;
        if is_valley || count(end..end + WIDE_GAP) == 0 && count(end..EXPONENTS) > 0 {
            // The group keeps its own upper tail, as far as the valley's deepest point.
            let deepest = (end..EXPONENTS.min(end + VALLEY)).min_by_key(|&at| counts[at]).unwrap_or(end);
            if deepest > start {
                groups.push(start..deepest);
                (start, busiest) = (deepest, 0);
            }
        }
    }
    groups.push(start..EXPONENTS);
    groups
}

impl TypicalSizes {
    /// Where all the numbers are 0, the typical size is 1.
    fn of(numbers: impl Iterator<Item = f64>) -> Self {
        let mut counts = vec![0_u64; EXPONENTS];
        numbers.filter(|number| number.is_normal()).for_each(|number| counts[exponent(number)] += 1);
        let mut sizes = vec![1.0; EXPONENTS];
        for group in groups(&counts) {
            let total: u64 = counts[group.clone()].iter().sum();
            let of_rank = |rank: u64| {
                let mut seen = 0;
                group.clone().find(|&at| {
                    seen += counts[at];
                    seen >= rank.clamp(1, total.max(1))
                })
            };
            if let Some((median, low)) = of_rank(total.div_ceil(2)).zip(of_rank((total / 16).max(FEWEST))) {
                // The top of the median's power of two, which is never less than the median.
                sizes[group].fill(2.0 * f64::from_bits((median.min(low + WIDEST) as u64) << 52).min(f64::MAX / 2.0));
            }
        }
        Self(sizes)
    }
}

/// An infinity or a NaN matches only itself.
fn accuracy(found: Number, expected: Number, allowed: impl FnOnce() -> f64) -> Accuracy {
    match (found, expected, expected.real()) {
        (Number::Whole(found), Number::Whole(expected), _) => {
            Accuracy { error: found.abs_diff(expected) as f64, allowed: allowed() }
        }
        (.., real) if real.is_finite() => Accuracy::of(found.real(), real, allowed().min(f64::MAX)),
        (.., real) if found.real() == real || found.real().is_nan() && real.is_nan() => Accuracy::EXACT,
        _ => Accuracy { error: f64::INFINITY, allowed: 0.0 },
    }
}

impl Shape {
    /// `found` and `expected` both have the shape's size.
    pub fn compare(&self, found: &[u8], expected: &[u8], tolerance: Tolerance) -> Result<Accuracy, Difference> {
        let (mut worst, mut count, mut first_failures) = (Accuracy::EXACT, 0, Vec::new());
        for field in &self.fields {
            let floats = if field.scalar.is_float() { field.count() } else { 0 };
            let typical = TypicalSizes::of((0..floats).map(|index| field.number(expected, index).real()));
            let passing = |index| {
                let [found, expected] = [found, expected].map(|bytes| field.number(bytes, index));
                let it = accuracy(found, expected, || tolerance.allowed(field.scalar, expected.real(), &typical));
                it.passes().then_some(it)
            };
            if let Some(it) = field.indices().map(passing).try_reduce(|| worst, |a, b| Some(a.worse(b))) {
                worst = it;
            } else {
                let failures = || field.indices().filter(|&index| passing(index).is_none());
                count += failures().count();
                first_failures.extend(failures().find_first(|_| true).map(|index| (field, index)));
            }
        }
        let first = first_failures.into_iter().min_by_key(|(field, index)| field.offset(*index));
        let Some((field, index)) = first else { return Ok(worst) };
        let [found, expected] = [found, expected].map(|bytes| field.number(bytes, index).shown(field.scalar));
        let extent = format!("{count} of {} numbers off", self.numbers());
        Err(Difference { place: place(&self.layout, field.offset(index)), found, expected, extent })
    }

    pub fn numbers(&self) -> u64 {
        self.fields.iter().map(Field::count).sum()
    }

    /// Counts the numbers that have changed to anything but NaN. Gives `None` if none has changed at all.
    pub fn changes(&self, before: &[u8], after: &[u8]) -> Option<u64> {
        let in_field = |field: &Field| {
            let changed = field.indices().filter(|&index| field.bits(before, index) != field.bits(after, index));
            changed.map(|index| u64::from(!field.number(after, index).real().is_nan())).reduce_with(|a, b| a + b)
        };
        self.fields.iter().filter_map(in_field).sum1()
    }

    /// Whether each member has the same numbers in both contents, in any order.
    pub fn is_reordering(&self, one: &[u8], other: &[u8]) -> bool {
        let sorted = |bytes, field: &Field| {
            let mut all: Vec<_> = field.indices().map(|index| field.bits(bytes, index)).collect();
            all.par_sort_unstable();
            all
        };
        self.fields.iter().all(|field| sorted(one, field) == sorted(other, field))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use crossflop_backends::Layout;

    use super::*;
    use crate::benchmark::scramble;

    fn first(found: &[f32], expected: &[f32], tolerance: Option<f64>) -> Option<String> {
        let layout = Layout::Array { element: Arc::new(Layout::Scalar(Scalar::F32)), stride: 4, len: None };
        let shape = Shape::new(&Arc::new(layout), found.len() as u64).unwrap();
        let tolerance = Tolerance { relative: tolerance, absolute: 0.0 };
        shape.compare(bytemuck::cast_slice(found), bytemuck::cast_slice(expected), tolerance).err().map(|it| it.place)
    }

    #[test]
    fn the_verdict_does_not_depend_on_the_unit() {
        for unit in [1e-20, 1.0, 1e20] {
            let scaled = |numbers: [f32; 4]| numbers.map(|number| number * unit);
            let expected = scaled([3.0, -2.0, 1e-7, 5.0]);
            assert_eq!(first(&scaled([3.00001, -2.0, 3e-7, 5.0]), &expected, None), None);
            assert_eq!(first(&scaled([3.0, -2.0, 0.01, 5.0]), &expected, None).unwrap(), "[2]");
            assert_eq!(first(&[0.0; 4], &expected, None).unwrap(), "[0]");
        }
    }

    #[test]
    fn a_huge_number_excuses_no_other_and_what_is_not_finite_matches_only_itself() {
        let expected = [f32::MAX, 1.0, f32::INFINITY, f32::NAN];
        assert_eq!(first(&[f32::MAX, 1.0, f32::INFINITY, -f32::NAN], &expected, None), None);
        assert_eq!(first(&[f32::MAX, 2.0, f32::INFINITY, f32::NAN], &expected, None).unwrap(), "[1]");
        assert_eq!(first(&[f32::MAX, f32::NAN, f32::INFINITY, f32::NAN], &expected, Some(1e9)).unwrap(), "[1]");
        assert_eq!(first(&[f32::MAX, 1.0, f32::MAX, f32::NAN], &expected, None).unwrap(), "[2]");
        assert_eq!(first(&[f32::MAX, 1.0, f32::INFINITY, 0.0], &expected, None).unwrap(), "[3]");
    }

    fn uniform(seed: u64, index: u64) -> f64 {
        scramble(seed, index) as f64 / u64::MAX as f64
    }

    /// What the default allows each of the first `count` numbers.
    fn allowed(numbers: &[f64], count: usize) -> Vec<f64> {
        let typical = TypicalSizes::of(numbers.iter().copied());
        numbers[..count].iter().map(|&it| Tolerance::default().allowed(Scalar::F32, it, &typical)).collect()
    }

    #[test]
    fn huge_numbers_loosen_nothing_for_small_ones_however_many_they_are() {
        let counts = (0..).zip([(16, 64), (3, 64), (100, 100_000), (5000, 10_000)]);
        for ((seed, (small, all)), (huge, spread)) in counts.cartesian_product([(1e30, 0.0), (1e30, 1.0), (1e6, 0.5)]) {
            let number =
                |at| if at < small { 0.5 + uniform(seed, at) } else { huge * (1.0 - spread * uniform(seed, at)) };
            let numbers = (0..all).map(number).collect_vec();
            let most = allowed(&numbers, small as usize).into_iter().fold(0.0, f64::max);
            assert!(most <= 2e-4, "{small} of {all} beside {huge}: {most}");
        }
        assert!(allowed(&[1.0, 1e30, 1e30, 1e30], 1)[0] <= 2e-4);
        let powers: Vec<_> = (0..64).map(|at| 3_f64.powi(at)).collect();
        assert!(powers.iter().zip(allowed(&powers, 64)).all(|(number, allowed)| allowed < number * 0.5 + 10.0));
    }

    #[test]
    fn numbers_that_cancel_by_chance_or_fade_out_keep_the_room_of_the_rest() {
        for (seed, count) in (0..300).zip([8, 100, 5000].into_iter().cycle()) {
            let sums: Vec<f64> = (0..count).map(|at| (0..12).map(|k| uniform(seed, 12 * at + k) - 0.5).sum()).collect();
            assert!(allowed(&sums, sums.len()).iter().all(|&allowed| allowed > 5e-6), "seed {seed}");
        }
        let gelu = |x: f64| 0.5 * x * (1.0 + (0.797_884_56 * (x + 0.044_715 * x.powi(3))).tanh());
        let fading: Vec<_> = (0..4096).map(|at| gelu(10.0 * uniform(1, at) - 5.0)).collect();
        assert!(allowed(&fading, 4096).iter().all(|&allowed| allowed > 1e-6));
    }
}

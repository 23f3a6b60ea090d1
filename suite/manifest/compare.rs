//! Compares two contents of a buffer, number by number. Padding is not looked at.

use rayon::prelude::*;

use super::{
    number::{Number, load},
    shape::{Field, Shape},
    tolerance::{Tolerance, TypicalSizes},
};
use crate::{benchmark::Difference, record::Accuracy};

/// How many numbers an execution changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Changes {
    pub to_numbers: u64,
    pub to_nan: u64,
}

fn number(bytes: &[u8], field: &Field, index: u64) -> Number {
    Number::from_bits(load(bytes, field.offset(index), field.scalar), field.scalar)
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

/// The worst accuracy among a field's numbers that pass, and the first index and the count of those that fail.
type Verdict = (Accuracy, Option<(u64, u64)>);

fn compare_field(field: &Field, [found, expected]: [&[u8]; 2], tolerance: Tolerance) -> Verdict {
    let floats = if field.scalar.is_float() { field.count() } else { 0 };
    let typical = TypicalSizes::of((0..floats).map(|index| number(expected, field, index).real()));
    let verdicts = (0..field.count()).into_par_iter().map(|index| {
        let [found, expected] = [found, expected].map(|bytes| number(bytes, field, index));
        let it = accuracy(found, expected, || tolerance.allowed(field.scalar, expected.real(), &typical));
        if it.passes() { (it, None) } else { (Accuracy::EXACT, Some((index, 1))) }
    });
    let merge =
        |a: Verdict, b: Verdict| (a.0.worse(b.0), a.1.into_iter().chain(b.1).reduce(|a, b| (a.0.min(b.0), a.1 + b.1)));
    verdicts.reduce(|| (Accuracy::EXACT, None), merge)
}

impl Shape {
    /// `found` and `expected` both have the shape's size.
    pub fn compare(&self, found: &[u8], expected: &[u8], tolerance: Tolerance) -> Result<Accuracy, Difference> {
        let verdicts: Vec<_> =
            self.fields.iter().map(|field| (field, compare_field(field, [found, expected], tolerance))).collect();
        let failures = || verdicts.iter().filter_map(|&(field, (_, failures))| Some((field, failures?)));
        let Some((field, (index, _))) = failures().min_by_key(|(field, (index, _))| field.offset(*index)) else {
            return Ok(verdicts.iter().fold(Accuracy::EXACT, |worst, (_, (it, _))| worst.worse(*it)));
        };
        let count: u64 = failures().map(|(_, (_, count))| count).sum();
        let [found, expected] = [found, expected].map(|bytes| number(bytes, field, index).shown(field.scalar));
        Err(Difference {
            place: field.place(index),
            found,
            expected,
            extent: format!("{count} of {} numbers off", self.numbers()),
        })
    }

    pub fn numbers(&self) -> u64 {
        self.fields.iter().map(Field::count).sum()
    }

    pub fn changes(&self, before: &[u8], after: &[u8]) -> Changes {
        let mut changes = Changes::default();
        for field in &self.fields {
            let bits = |bytes, index| load(bytes, field.offset(index), field.scalar);
            let changed =
                || (0..field.count()).into_par_iter().filter(|&index| bits(before, index) != bits(after, index));
            let to_nan = changed().filter(|&index| number(after, field, index).real().is_nan()).count() as u64;
            changes.to_nan += to_nan;
            changes.to_numbers += changed().count() as u64 - to_nan;
        }
        changes
    }

    /// Whether each member has the same numbers in both contents, in any order.
    pub fn is_reordering(&self, one: &[u8], other: &[u8]) -> bool {
        let sorted = |bytes, field: &Field| {
            let mut all: Vec<_> =
                (0..field.count()).map(|index| load(bytes, field.offset(index), field.scalar)).collect();
            all.par_sort_unstable();
            all
        };
        self.fields.iter().all(|field| sorted(one, field) == sorted(other, field))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use crossflop_backends::{Layout, Scalar};

    use super::*;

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
}

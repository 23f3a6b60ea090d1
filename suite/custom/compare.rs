//! Compares two contents of a buffer, number by number. Padding is not looked at.

use crossflop_backends::Scalar;
use rayon::prelude::*;

use super::{
    number::{Number, load},
    shape::{Field, Shape},
};

/// The first place where they differ, and both numbers there.
#[derive(Debug, PartialEq)]
pub struct Difference {
    /// Follows the buffer's name.
    pub place: String,
    pub found: String,
    pub expected: String,
    /// How many of all the numbers differ, in words.
    pub extent: String,
}

/// Wide enough for another order of rounding in a sum of some thousand terms.
fn usual_tolerance(scalar: Scalar) -> f64 {
    match scalar {
        Scalar::F16 => 1e-2,
        Scalar::F32 => 1e-4,
        Scalar::F64 => 1e-12,
        _ => 0.0,
    }
}

/// The median size of the numbers that are not 0, from a sample of them. It is 1 if there are none.
///
/// A number that has cancelled to nearly 0 errs as its neighbours do. A fixed floor would instead
/// pass anything for a buffer of small numbers.
fn typical_size(field: &Field, number: impl Fn(u64) -> Number) -> f64 {
    const SAMPLES: usize = 4096;
    let sizes = || (0..field.count()).map(|index| number(index).real().abs()).filter(|size| size.is_normal());
    let mut sample: Vec<_> = sizes().step_by(sizes().count().div_ceil(SAMPLES).max(1)).collect();
    sample.sort_by(f64::total_cmp);
    sample.get(sample.len().saturating_sub(1) / 2).copied().unwrap_or(1.0)
}

fn is_near(found: Number, expected: Number, tolerance: f64, typical: f64) -> bool {
    match (found, expected) {
        (Number::Whole(found), Number::Whole(expected)) => found.abs_diff(expected) as f64 <= tolerance,
        _ => match (found.real(), expected.real()) {
            (found, expected) if !expected.is_finite() => found == expected || found.is_nan() && expected.is_nan(),
            (found, expected) => (found - expected).abs() <= tolerance * expected.abs().max(typical),
        },
    }
}

impl Shape {
    /// Both have the shape's size.
    pub fn difference(&self, found: &[u8], expected: &[u8], tolerance: Option<f64>) -> Option<Difference> {
        if found == expected {
            return None;
        }
        let number =
            |bytes, field: &Field, index| Number::of(load(bytes, field.offset(index), field.scalar), field.scalar);
        let differing = |field: &Field| {
            let typical = typical_size(field, |index| number(expected, field, index));
            let tolerance = tolerance.unwrap_or(usual_tolerance(field.scalar));
            let differs = |&index: &u64| {
                !is_near(number(found, field, index), number(expected, field, index), tolerance, typical)
            };
            let each = (0..field.count()).into_par_iter().filter(differs).map(|index| (index, 1_u64));
            each.reduce_with(|a, b| (a.0.min(b.0), a.1 + b.1))
        };
        let fields: Vec<_> = self.fields.iter().filter_map(|field| Some((field, differing(field)?))).collect();
        let &(field, (index, _)) = fields.iter().min_by_key(|(field, (index, _))| field.offset(*index))?;
        let (count, of): (u64, u64) =
            (fields.iter().map(|(_, (_, count))| count).sum(), self.fields.iter().map(Field::count).sum());
        let [found, expected] = [found, expected].map(|bytes| number(bytes, field, index).shown(field.scalar));
        let extent = format!("{count} of {of} numbers off");
        Some(Difference { place: field.place(index), found, expected, extent })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use crossflop_backends::Layout;

    use super::*;

    fn first(found: &[f32], expected: &[f32], tolerance: Option<f64>) -> Option<String> {
        let layout = Layout::Array { element: Arc::new(Layout::Scalar(Scalar::F32)), stride: 4, len: None };
        let shape = Shape::new(&Arc::new(layout), found.len() as u64).unwrap();
        shape.difference(bytemuck::cast_slice(found), bytemuck::cast_slice(expected), tolerance).map(|it| it.place)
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

//! How far some numbers are from the expected ones, each relative to its own magnitude or to that of its row.
//!
//! A sum's error follows the size of its terms, and not its own, which may be near zero. The other numbers of its row
//! show what that size is. A row is used and not the whole array, since rows may differ by orders of magnitude.

use std::ops::Range;

use crossflop_backends::Element;
use rayon::prelude::*;

/// A row that is shorter is joined with its neighbours, and one that is longer is cut.
pub(super) const SHORTEST_ROW: usize = 64;
const LONGEST_ROW: usize = 4096;

/// A number with a larger relative error has nothing to do with the expected one.
pub(super) const UNRELATED: f64 = 0.5;

/// A row-major array on the host. Its bytes are aligned for its type.
#[derive(Clone, Copy)]
pub struct Numbers<'a> {
    pub element: Element,
    pub bytes: &'a [u8],
}

impl Numbers<'_> {
    pub(super) fn len(self) -> usize {
        self.bytes.len() / self.element.bytes() as usize
    }

    pub(super) fn read(self, Range { start, end }: Range<usize>) -> Vec<f64> {
        let (size, mut values) = (self.element.bytes() as usize, vec![0.0; end - start]);
        self.element.widen(&self.bytes[start * size..end * size], &mut values);
        values
    }
}

/// The mean magnitude of the finite numbers, or 0 if there is none.
pub(super) fn typical(values: &[f64]) -> f64 {
    let finite = values.iter().filter(|value| value.is_finite());
    let (sum, count) = finite.fold((0.0, 0.0_f64), |(sum, count), value| (sum + value.abs(), count + 1.0));
    sum / count.max(1.0)
}

/// The number that is furthest off.
#[derive(Clone, Copy, Default)]
pub(super) struct Furthest {
    pub index: usize,
    pub found: f64,
    pub expected: f64,
    /// The magnitude that its error is relative to.
    pub scale: f64,
    pub error: f64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Distance {
    pub furthest: Furthest,
    squares: f64,
    /// How many numbers have a finite expected value.
    pub count: usize,
    /// How many have an error of over [`UNRELATED`].
    pub unrelated: usize,
}

impl Distance {
    pub fn root_mean_square(self) -> f64 {
        (self.squares / self.count.max(1) as f64).sqrt()
    }

    fn joined(self, other: Self) -> Self {
        let is_further = (other.furthest.error, other.furthest.scale) > (self.furthest.error, self.furthest.scale);
        Self {
            furthest: if is_further { other.furthest } else { self.furthest },
            squares: self.squares + other.squares,
            count: self.count + other.count,
            unrelated: self.unrelated + other.unrelated,
        }
    }
}

/// What an output is held to.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    /// The reference's answer, in the output's own type.
    pub reference: Numbers<'a>,
    /// Its answer in higher precision, or else the same again.
    pub precise: Numbers<'a>,
    /// The length of the output's last side.
    pub row: usize,
    /// No error is relative to less than this.
    pub least_scale: f64,
}

fn is_same(one: f64, other: f64) -> bool {
    one == other || one.is_nan() && other.is_nan()
}

impl Target<'_> {
    pub fn distance_of(self, numbers: Numbers) -> Distance {
        let len = self.precise.len();
        let row = SHORTEST_ROW.next_multiple_of(self.row.max(1)).min(LONGEST_ROW).min(len).max(1);
        let of_row = |first: usize| {
            let range = first..len.min(first + row);
            let [found, reference, precise] = [numbers, self.reference, self.precise].map(|it| it.read(range.clone()));
            // A last row that is short borrows from the one before it.
            let typical =
                if range.len() < row { typical(&self.precise.read(len - row..len)) } else { typical(&precise) };
            let of_number = |(at, index): (usize, usize)| {
                let (found, reference, expected) = (found[at], reference[at], precise[at]);
                let scale = expected.abs().max(typical).max(self.least_scale);
                // Where the reference overflows or has no answer, to do as it does is right.
                let is_finite = reference.is_finite() && expected.is_finite();
                let is_exact = is_same(found, expected) || !is_finite && is_same(found, reference);
                // The minimum turns a NaN into an error that no tolerance covers.
                let error = if is_exact { 0.0 } else { ((found - expected).abs() / scale).min(f64::INFINITY) };
                let furthest = Furthest { index, found, expected, scale: if is_finite { scale } else { 0.0 }, error };
                Distance {
                    furthest,
                    squares: error * error,
                    count: is_finite.into(),
                    unrelated: (error > UNRELATED).into(),
                }
            };
            range.clone().enumerate().map(of_number).fold(Distance::default(), Distance::joined)
        };
        let rows = (0..len).into_par_iter().step_by(row).with_min_len(4 * LONGEST_ROW / row);
        rows.map(of_row).reduce(Distance::default, Distance::joined)
    }
}

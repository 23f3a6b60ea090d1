//! The check of every element of a layer's output.
//!
//! The expected values are computed once for all the variants of a case. Where the host would take too long, a plain
//! shader computes them in f32, and the host confirms seeded rows of those in f64. An element may be off by the
//! rounding of the output's type, and by an allowance for what right kernels lose on the way.

use std::{cell::RefCell, ops::Range};

use crossflop_backends::{Binding, Checks, Dispatch, STAGING_BYTES, Shader};

use super::normal::LEAST;
use crate::{
    benchmark::{Check, Computation, grid_sides},
    catalog::common::*,
};

/// The host confirms this many rows of the device's reference.
const CONFIRMED_ROWS: u64 = 4;
/// The host does a whole reference with up to this many multiply-adds, which saves compiling a shader.
const FEW_PRODUCTS: u64 = 1 << 25;
/// The multiply-adds of one slab of rows. A system resets a GPU that is busy for seconds on end.
const SLAB_PRODUCTS: u64 = 1 << 36;
/// The shaders work in tiles of this many rows.
const TILE_ROWS: u64 = 64;

/// How far a right kernel's result may be from the expected value, before it is rounded to the output's type.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub absolute: f64,
    /// A share of the expected value.
    pub relative: f64,
}

impl Allowance {
    #[inline(always)]
    fn of(self, expected: f64) -> f64 {
        self.absolute + self.relative * expected.abs()
    }

    /// Adds half a step of a type with this epsilon. A device may flush a subnormal f16, so a result that small may be 0.
    #[inline(always)]
    fn with_rounding(self, expected: f64, epsilon: f64) -> f64 {
        const EXPONENT: u64 = 0x7FF << 52;
        let allowance = self.of(expected);
        let power = f64::from_bits((expected.abs() + allowance).to_bits() & EXPONENT);
        (allowance + power * epsilon / 2.0).max(if expected.abs() < LEAST + allowance {
            LEAST + allowance
        } else {
            0.0
        })
    }
}

/// The expected values of an output, row by row. A row of the output is its last side.
pub trait Reference: Sync + 'static {
    /// How many more numbers follow each row's values, for [`Self::allowance`] to read.
    const EXTRA: u64 = 0;

    /// The multiply-adds of one row.
    fn products(&self) -> u64;

    /// These rows, one after another, computed in f64. Their indices rise.
    fn on_the_host(&self, rows: &[u64]) -> Vec<f32>;

    /// The same in f32, unless no shader can compute them.
    fn on_the_device(&self, _rows: Range<u64>) -> Option<Computation> {
        None
    }

    fn allowance(&self, row: &[f32]) -> Allowance;
}

/// A reference's dispatch. `sizes` are the members of its one uniform.
pub fn dispatch(shader: Shader, sizes: &[u64], workgroups: u64, loop_iterations: u64) -> Option<Dispatch> {
    Some(Dispatch {
        shader,
        entry: "main".into(),
        workgroups: grid_sides(&wgsl::grid(workgroups), "workgroups").ok()?,
        bindings: vec![("sizes".into(), Binding::Uniform(wgsl::words(sizes)))],
        checks: Checks::Off,
        loop_iterations: Some(loop_iterations),
    })
}

/// A dot product in several sums, so that it is vectorised.
pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    let ((lefts, left_rest), (rights, right_rest)) = (left.as_chunks::<8>(), right.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (left, right) in lefts.iter().zip(rights) {
        sums = std::array::from_fn(|at| sums[at] + left[at] * right[at]);
    }
    sums.iter().sum::<f64>() + check::dot(left_rest, right_rest)
}

struct EveryElement<R> {
    reference: R,
    output: Tensor,
    rows: u64,
    columns: u64,
    seed: Seed,
    /// The expected rows, slab by slab, once an output has passed against them.
    slabs: RefCell<Option<Vec<Vec<f32>>>>,
}

impl<R: Reference> EveryElement<R> {
    fn row_len(&self) -> usize {
        (self.columns + R::EXTRA) as usize
    }

    fn slab_rows(&self) -> u64 {
        let most = (STAGING_BYTES / 4 / self.row_len() as u64).min(SLAB_PRODUCTS / self.reference.products());
        if most >= TILE_ROWS { most / TILE_ROWS * TILE_ROWS } else { most.max(1) }
    }

    fn slab(&self, first: u64) -> Range<u64> {
        first..self.rows.min(first + self.slab_rows())
    }

    fn on_the_device(&self, rows: Range<u64>) -> Option<Computation> {
        let is_long =
            self.rows > 4 * CONFIRMED_ROWS && self.rows.saturating_mul(self.reference.products()) > FEW_PRODUCTS;
        is_long.then(|| self.reference.on_the_device(rows)).flatten()
    }

    /// Holds the last row, and seeded others, against the host's.
    fn confirm(&self, slabs: &[Vec<f32>]) -> Result<(), Stop> {
        let seeded = (1..CONFIRMED_ROWS).map(|nth| scramble(self.seed.stream(0), nth) % self.rows);
        let mut rows: Vec<_> = seeded.chain([self.rows - 1]).collect();
        rows.sort_unstable();
        for (&row, right) in rows.iter().zip(self.reference.on_the_host(&rows).chunks(self.row_len())) {
            let allowance = self.reference.allowance(right);
            let found = row_of(slabs, self.slab_rows(), self.row_len(), row);
            for (column, (&found, &right)) in found.iter().zip(right).enumerate() {
                let name = || {
                    format!("the device errs or an input has changed, since its reference for row {row} at {column}")
                };
                check::one(name, found.into(), right.into(), allowance.of(right.into()))?;
            }
        }
        Ok(())
    }

    fn expected(&self, outputs: &mut dyn Outputs) -> Result<Vec<Vec<f32>>, Stop> {
        let (mut slabs, mut needs_confirming) = (Vec::new(), false);
        for rows in (0..self.rows).step_by(self.slab_rows() as usize).map(|first| self.slab(first)) {
            match self.on_the_device(rows.clone()).map(|computation| outputs.compute(computation)) {
                Some(Ok(results)) => {
                    slabs.push(results.par_iter().with_min_len(check::BLOCK).copied().collect());
                    needs_confirming = true;
                }
                // A device with no compiler for WGSL can still run its PTX and its libraries.
                None | Some(Err(Error::Unsupported(_))) => {
                    slabs.push(self.reference.on_the_host(&Vec::from_iter(rows)))
                }
                Some(Err(error)) => return Err(error.into()),
            }
        }
        if needs_confirming { self.confirm(&slabs).map(|()| slabs) } else { Ok(slabs) }
    }
}

fn row_of(slabs: &[Vec<f32>], slab_rows: u64, row_len: usize, row: u64) -> &[f32] {
    &slabs[(row / slab_rows) as usize][(row % slab_rows) as usize * row_len..][..row_len]
}

impl<R: Reference> Check for EveryElement<R> {
    fn judge(&self, outputs: &mut dyn Outputs) -> Verdict {
        let slabs = self.slabs.take().map_or_else(|| self.expected(outputs), Ok)?;
        let (reference, slab_rows, row_len) = (&self.reference, self.slab_rows(), self.row_len());
        let (tensor, epsilon) = ((&*self.output.name, self.rows * self.columns), self.output.element.epsilon());
        let accuracy = check::each_row_within(outputs, tensor, self.columns, |row, into| {
            let row = row_of(&slabs, slab_rows, row_len, row);
            into.iter_mut().zip(row).for_each(|(into, &value)| *into = value.into());
            let allowance = reference.allowance(row);
            move |expected| allowance.with_rounding(expected, epsilon)
        })?;
        // A wrong kernel may have changed the inputs that the device read, so the next variant does not get these.
        self.slabs.replace(Some(slabs));
        Ok(accuracy)
    }

    fn computation(&self) -> Option<Computation> {
        self.on_the_device(self.slab(0))
    }
}

/// A problem with these inputs and one output. `work` gets the bytes of reading or writing each tensor once.
pub fn problem<R: Reference>(
    mut tensors: Vec<Tensor>,
    output: Tensor,
    work: impl Fn(Work) -> [Work; 2],
    seed: Seed,
    reference: R,
) -> Problem {
    tensors.push(output.clone());
    let work = work(Work::Bytes(tensors.iter().map(Tensor::bytes).sum::<u64>() as f64));
    let columns = output.shape.last().copied().unwrap_or(1);
    let rows = output.shape.iter().product::<u64>() / columns;
    let check = EveryElement { reference, output, rows, columns, seed, slabs: RefCell::default() };
    Problem {
        host_bytes: 4 * rows * (columns + R::EXTRA),
        ..Problem::checked_by(tensors, work.into(), Box::new(check))
    }
}

//! The timed copy that a PTX kernel needs of a matrix whose rows are not whole vectors.

use crossflop_backends::{Argument, Element, Result, Step};

use super::native::{self, Kernel, Module};
use crate::benchmark::PlanBuilder;

/// The bytes that an asynchronous copy moves, from a multiple of as many.
pub const VECTOR: u64 = 16;
const CACHE_LINE: u64 = 128;

/// A thread makes one vector.
pub const KERNEL: Kernel = Kernel { module: native::ptx!("generated/align_rows"), threads: 256, tile: [256] };

/// A row-major matrix in a tensor.
pub struct Matrix {
    pub tensor: String,
    pub rows: u64,
    /// The bytes from one row to the next.
    pub pitch: u64,
}

impl Matrix {
    pub fn new(tensor: &str, rows: u64, pitch: u64) -> Self {
        Self { tensor: tensor.into(), rows, pitch }
    }

    /// Rows that are this far apart start at the same place in their vectors.
    pub fn classes(&self) -> u64 {
        VECTOR >> self.pitch.trailing_zeros().min(VECTOR.ilog2())
    }

    /// The matrix itself if its rows are whole vectors. Otherwise adds the step that makes copies with such rows, one
    /// after another. In copy c, each row begins with as many zeroes as precede the matrix's row c in its first vector.
    pub fn aligned(self, copies: u64, plan: &mut dyn PlanBuilder, steps: &mut Vec<Step>) -> Result<Self> {
        let Self { rows, pitch: row_bytes, .. } = self;
        if self.classes() == 1 {
            return Ok(self);
        }
        // Rows are read faster if they also start with a cache line.
        let longest = row_bytes + VECTOR - VECTOR / copies;
        let pitch = longest.next_multiple_of(longest.next_power_of_two().clamp(VECTOR, CACHE_LINE));
        let tensor = format!("aligned_{}", self.tensor);
        plan.scratch(&tensor, Element::U8, copies * rows * pitch)?;
        let values = [rows, row_bytes, pitch / VECTOR, row_bytes % VECTOR].map(|value| Argument::value(value as u32));
        let [blocks] = KERNEL.grid([rows * pitch / VECTOR]);
        steps.push(KERNEL.launch(plan, "align_rows", &[&tensor, &self.tensor], values, [blocks, copies])?);
        Ok(Self { tensor, rows, pitch })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_classes_are_the_rows_before_the_next_that_starts_a_vector() {
        for pitch in 1..100 {
            assert_eq!(Some(Matrix::new("w", 1, pitch).classes()), (1..).find(|row| row * pitch % VECTOR == 0));
        }
    }
}

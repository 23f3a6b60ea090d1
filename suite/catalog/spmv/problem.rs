//! The problem of `spmv`. The matrix is in compressed sparse rows, with indices of 32 bits.

use std::sync::Arc;

use super::pattern::Pattern;
use crate::catalog::common::*;

/// Up to this side, the matrix's entries can be counted in 32 bits.
const LONGEST_SIDE: u64 = 240_000_000;

pub struct Spmv {
    pub n: u64,
    pub entries: u64,
    pattern: Arc<Pattern>,
    values: Values,
    x: Values,
    expected: OnceLock<Vec<f64>>,
}

impl Spmv {
    pub fn new(case: &Case) -> Result<Self> {
        let n = case.n_up_to(LONGEST_SIDE, "the offsets have 32 bits")?;
        let (pattern, [values, x]) = (Arc::new(Pattern::new(n)), Values::streams(case.seed, Element::F32));
        Ok(Self { n, entries: pattern.entries(), pattern, values, x, expected: OnceLock::new() })
    }

    fn reference(&self) -> Vec<f64> {
        let &Self { n, values, x, .. } = self;
        let times_x = |row| self.pattern.row(row as u64).map(|(entry, column)| values.at(entry) * x.at(column)).sum();
        (0..n as usize).into_par_iter().map(times_x).collect()
    }
}

impl Problem for Spmv {
    fn tensors(&self) -> Vec<Tensor> {
        let [rows, pattern] = [&self.pattern; 2].map(Arc::clone);
        let columns = move |first, bytes: &mut [u8]| pattern.columns(first, bytemuck::cast_slice_mut(bytes));
        vec![
            Tensor::input("offsets", [self.n + 1], Contents::of(Element::U32, move |row| rows.offset(row) as u32)),
            Tensor::input("columns", [self.entries], Contents::in_parts(Element::U32, columns)),
            Tensor::input("values", [self.entries], self.values),
            Tensor::input("x", [self.n], self.x),
            Tensor::output("y", Element::F32, [self.n]),
        ]
    }

    fn work(&self) -> Vec<Work> {
        vec![Work::Bytes(4.0 * (2 * self.entries + 3 * self.n + 1) as f64), Work::Flops(2.0 * self.entries as f64)]
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let expected = self.expected.get_or_init(|| self.reference());
        // The tolerance is several times the rounding of the longest row in one accumulator, and far below any term.
        check::each(outputs, ("y", self.n), 1.0 / 128.0, |row| expected[row as usize])
    }
}

#[test]
fn the_largest_matrix_has_offsets_of_32_bits() {
    assert!(u32::try_from(Pattern::new(LONGEST_SIDE).entries()).is_ok());
}

//! `spmv`: y = A · x for a square sparse matrix of f32, in compressed rows with indices of 32 bits.

mod pattern;
mod variants;

use std::sync::{Arc, OnceLock};

use crossflop_backends::{Error, Result};
use pattern::Pattern;
use rayon::prelude::*;

use super::{
    Accuracy, Axis, Benchmark, Case, Contents, Element, Group, Outputs, Params, Problem, RowKind, Scale, Seed, Stop,
    Tensor, Values, Work, check,
};

/// Its entries can be counted in 32 bits.
const LONGEST_SIDE: u64 = 240_000_000;

/// About what a row has to move.
const ROW_BYTES: u64 = 128;

struct Spmv {
    n: u64,
    seed: Seed,
    pattern: Arc<Pattern>,
    expected: OnceLock<Vec<f64>>,
}

fn values(seed: Seed) -> [Values; 2] {
    [1, 2].map(|stream| Values::new(seed, stream, Element::F32))
}

impl Spmv {
    fn pose(case: &Case) -> Result<Box<dyn Problem>> {
        if case.n() > LONGEST_SIDE {
            return Err(Error::Unsupported(format!("the offsets have 32 bits: the limit is n = {LONGEST_SIDE}")));
        }
        Ok(Box::new(Self {
            n: case.n(),
            seed: case.seed,
            pattern: Arc::new(Pattern::new(case.n())),
            expected: OnceLock::new(),
        }))
    }

    fn on_the_host(&self) -> Vec<f64> {
        let [a, x] = values(self.seed);
        let times_x = |row| self.pattern.row(row as u64).map(|(entry, column)| a.at(entry) * x.at(column)).sum();
        (0..self.n as usize).into_par_iter().map(times_x).collect()
    }
}

impl Problem for Spmv {
    fn tensors(&self) -> Vec<Tensor> {
        let ([a, x], entries) = (values(self.seed), self.pattern.entries());
        let [rows, pattern] = [&self.pattern; 2].map(Arc::clone);
        let columns = move |first, bytes: &mut [u8]| pattern.columns(first, bytemuck::cast_slice_mut(bytes));
        vec![
            Tensor::input("offsets", [self.n + 1], Contents::of(Element::U32, move |row| rows.offset(row) as u32)),
            Tensor::input("columns", [entries], Contents::in_parts(Element::U32, columns)),
            Tensor::input("values", [entries], a),
            Tensor::input("x", [self.n], x),
            Tensor::output("y", Element::F32, [self.n]),
        ]
    }

    fn work(&self) -> Vec<Work> {
        vec![
            Work::Bytes(4.0 * (2 * self.pattern.entries() + 3 * self.n + 1) as f64),
            Work::Flops(2.0 * self.pattern.entries() as f64),
        ]
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let expected = self.expected.get_or_init(|| self.on_the_host());
        // Several times the rounding of the longest row in one accumulator, and far below any term.
        check::each(outputs, ("y", self.n), 1.0 / 128.0, |row| expected[row as usize])
    }
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "a sparse matrix of side n, with uneven compressed rows, times a vector",
        counted: "8 bytes an entry and 12 a row",
        axes: vec![
            Axis::size(|scale: Scale, _: &Params| vec![scale.footprint_bytes() / ROW_BYTES]),
            Axis::types(&[Element::F32]),
        ],
        variants: variants::all(),
        ..Benchmark::new("spmv", Group::Algorithms, RowKind::Algorithm, Spmv::pose)
    }
}

#[test]
fn the_largest_matrix_has_offsets_of_32_bits() {
    assert!(u32::try_from(Pattern::new(LONGEST_SIDE).entries()).is_ok());
}

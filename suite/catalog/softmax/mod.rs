//! `softmax`: of each row of a matrix that has n elements of f32. The last row may be short.
//!
//! The inputs are of [1, 2), so each term is at least 1 / (e · `length`) of its row's sum. One that is
//! missing moves every result of the row by more than the tolerance.

mod variants;

use crossflop_backends::Result;

use super::{
    Accuracy, Axis, Benchmark, Case, Contents, Element, Group, Outputs, Params, Problem, RowKind, Scale, Seed, Stop,
    Tensor, Values, Work, check,
};

const LENGTH: &str = "length";

/// In a longer row, the rounding of a right sum can be as large as a term.
const LONGEST_ROW: u64 = 1 << 15;

/// Added to the first row. Its exponentials then overflow unless the maximum is taken off, as it has to be in use.
const LIFT: f32 = 100.0;

#[derive(Clone, Copy)]
struct Softmax {
    n: u64,
    length: u64,
    values: Values,
}

impl Softmax {
    fn new(n: u64, length: u64, seed: Seed) -> Self {
        Self { n, length, values: Values::new(seed, 1, Element::F32).positive_from(0) }
    }

    #[inline(always)]
    fn input(&self, index: u64) -> f32 {
        self.values.at(index) as f32 + if index < self.length { LIFT } else { 0.0 }
    }

    fn on_the_host(&self, row: u64, into: &mut [f64]) {
        check::work_out(into, |at| self.input(row * self.length + at).into());
        into.iter_mut().for_each(|value| *value = value.exp());
        let share = into.iter().sum::<f64>().recip();
        into.iter_mut().for_each(|value| *value *= share);
    }
}

impl Problem for Softmax {
    fn tensors(&self) -> Vec<Tensor> {
        let this = *self;
        let a = Contents::of(Element::F32, move |index| this.input(index));
        vec![Tensor::input("a", [self.n], a), Tensor::output("out", Element::F32, [self.n])]
    }

    fn work(&self) -> Vec<Work> {
        vec![Work::Bytes(8.0 * self.n as f64)]
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let relative = (0.25 / self.length as f64).min(128.0 * Element::F32.epsilon());
        let tolerance = |expected| relative * expected;
        check::each_row(outputs, ("out", self.n), self.length, tolerance, |row, into| self.on_the_host(row, into))
    }
}

fn pose(case: &Case) -> Result<Box<dyn Problem>> {
    Ok(Box::new(Softmax::new(case.n(), case.count(LENGTH)?, case.seed)))
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "the softmax of each row of `length` among n elements",
        counted: "2n elements",
        axes: vec![
            Axis::size(|scale: Scale, _: &Params| vec![scale.for_streaming().footprint_bytes() / 8]),
            Axis::types(&[Element::F32]),
            Axis::counts(LENGTH, [1, LONGEST_ROW], &[4096]),
        ],
        variants: variants::all(),
        ..Benchmark::new("softmax", Group::Algorithms, RowKind::Algorithm, pose)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two rows in f32, with `mistake` made in each row's terms before they are summed.
    fn verdict(subtracts: bool, mistake: fn(&mut Vec<f32>)) -> Result<Accuracy, Stop> {
        let softmax = Softmax::new(2 * LONGEST_ROW, LONGEST_ROW, Seed(0));
        let inputs: Vec<_> = (0..softmax.n).map(|index| softmax.input(index)).collect();
        let rows = inputs.chunks(LONGEST_ROW as usize).flat_map(|row| {
            let peak = if subtracts { row.iter().copied().fold(0.0, f32::max) } else { 0.0 };
            let terms: Vec<_> = row.iter().map(|value| (value - peak).exp()).collect();
            let mut summed = terms.clone();
            mistake(&mut summed);
            let sum: f32 = summed.chunks(256).map(|part| part.iter().sum::<f32>()).sum();
            terms.into_iter().map(move |term| f64::from(term / sum))
        });
        softmax.check(&mut rows.collect::<Vec<_>>())
    }

    #[test]
    fn the_longest_row_shows_its_smallest_term_and_a_maximum_left_in() {
        verdict(true, |_| {}).unwrap();
        assert!(verdict(false, |_| {}).is_err());
        let without_the_smallest = |terms: &mut Vec<f32>| {
            terms.sort_by(|left, right| right.total_cmp(left));
            terms.pop();
        };
        assert!(verdict(true, without_the_smallest).is_err());
    }
}

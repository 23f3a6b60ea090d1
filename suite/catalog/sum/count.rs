//! Inputs of `dot` and `reduce` whose sum counts the terms, so that no dropped terms can cancel.
//!
//! The timed inputs have both signs, which keeps rounding below one term, and lets several missing terms cancel by
//! chance. Here every term of a stretch is 1 and all others are 0. The sum is then exact in any order, and any terms
//! that are left out make it smaller. The stretches together cover the array.

use std::ops::Range;

use super::Op;
use crate::catalog::{Accuracy, Case, Contents, Element, Outputs, Problem, Stop, Tensor, Work, check};

/// f32 counts exactly up to 2^24. The margin lets terms that are added twice show as well.
const MOST_F32_ONES: u64 = (1 << 24) - (1 << 12);

struct Count {
    op: Op,
    case: Case,
    ones: Range<u64>,
}

pub(super) fn all(op: Op, case: &Case) -> Vec<Box<dyn Problem>> {
    let most = if case.element() == Element::F32 { MOST_F32_ONES } else { case.n() };
    let count = |start: u64| Count { op, case: case.clone(), ones: start..case.n().min(start + most) };
    (0..case.n()).step_by(most as usize).map(|start| Box::new(count(start)) as Box<dyn Problem>).collect()
}

impl Problem for Count {
    fn tensors(&self) -> Vec<Tensor> {
        let (n, ty) = (self.case.n(), self.case.element());
        let inputs =
            self.op.inputs().iter().map(|name| Tensor::input(name, [n], Contents::ones_in(ty, self.ones.clone())));
        inputs.chain([Tensor::output("sum", ty, [1])]).collect()
    }

    fn work(&self) -> Vec<Work> {
        vec![Work::Bytes(self.case.bytes_in(self.op.inputs().len()))]
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let (Range { start, end }, found) = (&self.ones, outputs.read("sum", 0..1)?[0]);
        check::one(
            || format!("with terms of 1 at {start}..{end} and 0 elsewhere, the sum"),
            found,
            (end - start) as f64,
            0.0,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        benchmark::Fill,
        record::{Seed, Value},
    };

    #[test]
    fn every_term_is_counted_once_and_exactly_at_the_default_size() {
        let case = Case { params: [("n".into(), Value::Integer(1 << 28))].into(), seed: Seed(0) };
        let mut next = 0;
        for count in all(Op::Dot, &case) {
            let Fill::OnesIn(ones) = count.tensors()[0].contents().unwrap().fill.clone() else { panic!("no ones") };
            let sum_with = |more: f32| vec![f64::from((ones.end - ones.start) as f32 + more)];
            assert_eq!(ones.start, std::mem::replace(&mut next, ones.end));
            assert_eq!(
                [0.0, -1.0, -16.0, 1.0].map(|more| count.check(&mut sum_with(more)).is_ok()),
                [true, false, false, false]
            );
        }
        assert_eq!(next, case.n());
    }
}

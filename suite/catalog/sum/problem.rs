//! The problems of `dot` and `reduce`.
//!
//! The timed inputs have both signs, which keeps rounding below one term, but lets several missing terms cancel by
//! chance. Each row is therefore also checked on inputs whose sum counts the terms.

use std::ops::Range;

use crate::catalog::common::*;

/// This many last terms are positive, so that a tail which is skipped cannot cancel itself out.
const POSITIVE_TAIL: u64 = 256;

/// With more terms, a right f32 sum could be off by as much as a missing term.
const MOST_F32_TERMS: u64 = 1 << 32;

/// f32 counts exactly up to 2^24. The margin lets terms that are added twice show as well.
const MOST_F32_ONES: u64 = (1 << 24) - (1 << 12);

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Op {
    Dot,
    Reduce,
}

impl Op {
    pub fn inputs(self) -> &'static [&'static str] {
        if self == Self::Dot { &["a", "b"] } else { &["a"] }
    }
}

enum Terms {
    /// The values of `a` and `b`, and their sum once it is known.
    Random([Values; 2], OnceLock<f64>),
    /// Terms of 1 in this range, and of 0 elsewhere. The sum is exact in any order, and any missing term lowers it.
    Ones(Range<u64>),
}

pub struct Sum {
    op: Op,
    n: u64,
    element: Element,
    terms: Terms,
}

impl Sum {
    pub fn new(op: Op, case: &Case) -> Result<Self> {
        let element = case.element();
        let most = if element == Element::F32 { MOST_F32_TERMS } else { u64::MAX };
        let n = case.n_up_to(most, "a longer f32 sum cannot be checked")?;
        let values = Values::streams(case.seed, element).map(|it| it.positive_from(n.saturating_sub(POSITIVE_TAIL)));
        Ok(Self { op, n, element, terms: Terms::Random(values, OnceLock::new()) })
    }

    /// The host sums in blocks, so that its own rounding stays far under the tolerance for f64.
    fn reference(&self, [a, b]: [Values; 2]) -> f64 {
        let is_dot = self.op == Op::Dot;
        let term = |i| if is_dot { a.at(i) * b.at(i) } else { a.at(i) };
        check::blocks(self.n).map(|block| block.map(term).sum()).collect::<Vec<f64>>().into_iter().sum()
    }

    /// A tree's rounding grows as the root of n, to 0.04 at 2^28 in f32. The tolerance stays about 12 times that, and
    /// always under 1, the least that a term adds.
    fn tolerance(&self) -> f64 {
        let in_f32 = ((self.n as f64).sqrt() / 32_768.0).clamp(1.0 / 128.0, 0.5);
        if self.element == Element::F64 { in_f32 / f64::from(1 << 20) } else { in_f32 }
    }
}

impl Problem for Sum {
    fn tensors(&self) -> Vec<Tensor> {
        let contents = |input: usize| match &self.terms {
            Terms::Random(values, _) => values[input].into(),
            Terms::Ones(ones) => Contents::ones_in(self.element, ones.clone()),
        };
        let inputs = self.op.inputs().iter().enumerate().map(|(at, name)| Tensor::input(name, [self.n], contents(at)));
        inputs.chain([Tensor::output("sum", self.element, [1])]).collect()
    }

    fn work(&self) -> Vec<Work> {
        let bytes = Work::Bytes(self.op.inputs().len() as f64 * self.n as f64 * self.element.bytes() as f64);
        if self.op == Op::Dot { vec![bytes, Work::Flops(2.0 * self.n as f64)] } else { vec![bytes] }
    }

    /// The ranges of ones together cover the input.
    fn extra_checks(&self) -> Vec<Box<dyn Problem>> {
        let most = if self.element == Element::F32 { MOST_F32_ONES } else { self.n };
        let ranges = (0..self.n).step_by(most as usize).map(|start| start..self.n.min(start + most));
        ranges.map(|ones| Box::new(Self { terms: Terms::Ones(ones), ..*self }) as Box<dyn Problem>).collect()
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let found = outputs.read("sum", 0..1)?[0];
        match &self.terms {
            Terms::Random(values, sum) => {
                check::one(|| "the sum".into(), found, *sum.get_or_init(|| self.reference(*values)), self.tolerance())
            }
            Terms::Ones(ones) => {
                let name = || format!("with terms of 1 at {ones:?} and 0 elsewhere, the sum");
                check::one(name, found, (ones.end - ones.start) as f64, 0.0)
            }
        }
    }
}

#[test]
fn every_term_is_counted_once_and_exactly_at_the_default_size() {
    use crate::benchmark::Fill;
    let case = Case { params: [("n".into(), Value::Integer(1 << 28))].into(), seed: Seed(0) };
    let mut next = 0;
    for count in Sum::new(Op::Dot, &case).unwrap().extra_checks() {
        let Fill::OnesIn(ones) = count.tensors()[0].contents().unwrap().fill.clone() else { panic!("no ones") };
        assert_eq!(ones.start, std::mem::replace(&mut next, ones.end));
        let passes = |more: f32| count.check(&mut vec![f64::from((ones.end - ones.start) as f32 + more)]).is_ok();
        assert_eq!([0.0, -1.0, -16.0, 1.0].map(passes), [true, false, false, false]);
    }
    assert_eq!(next, case.n());
}

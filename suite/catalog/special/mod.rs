//! `special`: the peak rate of exp, sin and the inverse square root.
//!
//! Each of n outputs is the sum of `iterations` values of the function, at arguments that rise from
//! a start in exact steps and stay within [1, 2). WGSL lets these functions err, so a chain of them
//! would forget or magnify what it was given. In a sum the errors only add up: the tolerance is all
//! that WGSL allows, and is still less than half of the smallest term.

mod variants;

use std::sync::OnceLock;

use crossflop_backends::{Ceilings, Error};

use super::{
    Accuracy, Axis, Benchmark, Case, Contents, Element, Group, Outputs, Params, Problem, RowKind, Scale, Stop, Tensor,
    Work, check, scramble,
};

const FUNCTION: &str = "function";
const ITERATIONS: &str = "iterations";
/// With more, the error that WGSL allows `sin` could hide a missing term.
const MOST_ITERATIONS: u64 = 512;
const GAP: f64 = 0.5 / MOST_ITERATIONS as f64;

/// The starts repeat, so the host sums few series and still checks every output. The period is a
/// prime, so that no vector or workgroup lines up with it.
const STARTS: u64 = 509;

const EPSILON: f64 = f32::EPSILON as f64;

#[derive(Clone, Copy)]
struct Function {
    name: &'static str,
    exact: fn(f64) -> f64,
    /// The most that WGSL lets an f32 result be off by, for an argument within [1, 2).
    error: f64,
    /// No value there is above it.
    bound: f64,
}

const FUNCTIONS: [Function; 3] = [
    // 3 + 2x units in the last place, of numbers below 8.
    Function { name: "exp", exact: f64::exp, error: 7.0 * 4.0 * EPSILON, bound: 7.4 },
    Function { name: "sin", exact: f64::sin, error: 1.0 / 2048.0, bound: 1.0 },
    Function { name: "rsqrt", exact: |x| x.sqrt().recip(), error: 2.0 * EPSILON, bound: 1.0 },
];

impl Function {
    /// Each addition may be off by a unit in the last place of the whole sum.
    fn tolerance(self, terms: u64) -> f64 {
        let terms = terms as f64;
        terms * (self.error + terms * self.bound * EPSILON)
    }
}

/// An f32 within [1, 1.5).
fn start(stream: u64, index: u64) -> f64 {
    1.0 + (scramble(stream, index % STARTS) >> 42) as f64 * EPSILON
}

struct Special {
    n: u64,
    stream: u64,
    function: Function,
    iterations: u64,
    sums: OnceLock<Vec<f64>>,
}

impl Special {
    fn pose(case: &Case) -> Result<Box<dyn Problem>, Error> {
        let name = case.word(FUNCTION)?;
        let function = FUNCTIONS.into_iter().find(|function| function.name == name);
        let function = function.ok_or_else(|| Error::Failed(format!("there is no function `{name}`")))?;
        Ok(Box::new(Self {
            n: case.n(),
            stream: case.seed.stream(0),
            function,
            iterations: case.count(ITERATIONS)?,
            sums: OnceLock::new(),
        }))
    }
}

impl Problem for Special {
    fn tensors(&self) -> Vec<Tensor> {
        let stream = self.stream;
        let x = Contents::narrowed(Element::F32, move |index| start(stream, index));
        vec![Tensor::input("x", [self.n], x), Tensor::output("out", Element::F32, [self.n])]
    }

    fn work(&self) -> Vec<Work> {
        vec![Work::Operations(self.n as f64 * self.iterations as f64)]
    }

    fn ceiling(&self, chip: &Ceilings) -> Option<f64> {
        chip.special
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let sum = |i| (0..self.iterations).map(|k| (self.function.exact)(start(self.stream, i) + k as f64 * GAP)).sum();
        let sums = self.sums.get_or_init(|| (0..STARTS.min(self.n)).map(sum).collect());
        check::each(outputs, ("out", self.n), self.function.tolerance(self.iterations), |i| sums[(i % STARTS) as usize])
    }
}

fn default_n(scale: Scale, _: &Params) -> Vec<u64> {
    vec![if scale.kind.is_gpu() { scale.elements(Element::F32) / 16 } else { 1 << 14 }]
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "n sums of exp, sin or the inverse square root",
        counted: "n * iterations evaluations",
        axes: vec![
            Axis::size(default_n),
            Axis::types(&[Element::F32]),
            Axis::words(FUNCTION, &FUNCTIONS.map(|function| function.name)),
            Axis::amounts(ITERATIONS, [1, MOST_ITERATIONS], &[MOST_ITERATIONS]),
        ],
        variants: variants::all(),
        ..Benchmark::new("special", Group::Arithmetic, RowKind::Operation, Special::pose)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_error_that_wgsl_allows_can_make_up_for_a_missing_term() {
        for function in FUNCTIONS {
            let last = (MOST_ITERATIONS - 1) as f64 * GAP;
            assert!((0..STARTS).all(|i| start(0, i) >= 1.0 && start(0, i) + last < 2.0));
            let values = || (0..=1000).map(|k| (function.exact)(1.0 + f64::from(k) / 1000.0));
            let least = values().fold(1.0, f64::min);
            assert!(values().all(|value| value <= function.bound), "{}", function.name);
            assert!(2.0 * function.tolerance(MOST_ITERATIONS) < least, "{}", function.name);
        }
    }
}

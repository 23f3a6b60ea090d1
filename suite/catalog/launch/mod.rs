//! `launch`: what the host pays to run a kernel that does next to nothing.
//!
//! A sample is n launches and one wait, by the host's clock. Each launch depends on the one before.

mod variants;

use crossflop_backends::Error;

use super::{
    Accuracy, Axis, Benchmark, Case, Element, Group, Outputs, Params, Problem, RowKind, Scale, Stop, Tensor, Timed,
    Work, check, words::Words,
};

const COST: &str = "cost";
const RATE: &str = "rate";
const COMPILE: &str = "compile";

/// Each launch is a step of the plan, with bindings of its own.
const MOST_LAUNCHES: u64 = 16_384;

const FACTOR: u32 = 1_664_525;

struct Launch {
    n: u64,
    terms: Words,
    work: Work,
    timed: Timed,
}

impl Launch {
    fn pose(case: &Case) -> Result<Box<dyn Problem>, Error> {
        if case.n() > MOST_LAUNCHES {
            return Err(Error::Unsupported(format!("n counts launches, and the limit is {MOST_LAUNCHES}")));
        }
        let (work, timed) = match case.word(COST)? {
            RATE => (Work::Items(case.n() as f64), Timed::RoundTrip),
            COMPILE => (Work::Hops(1.0), Timed::Compilation { salt: "SALT" }),
            // However many are launched, the host waits once.
            _ => (Work::Hops(1.0), Timed::RoundTrip),
        };
        Ok(Box::new(Self { n: case.n(), terms: Words::new(case.seed), work, timed }))
    }
}

impl Problem for Launch {
    fn tensors(&self) -> Vec<Tensor> {
        vec![self.terms.input("a", self.n), Tensor::output("out", Element::U32, [self.n])]
    }

    fn work(&self) -> Vec<Work> {
        vec![self.work]
    }

    fn timed(&self) -> Timed {
        self.timed
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let link = |before: &mut u32, index| {
            *before = before.wrapping_mul(FACTOR).wrapping_add(self.terms.at(index));
            Some(f64::from(*before))
        };
        let chain: Vec<_> = (0..self.n).scan(0, link).collect();
        check::each(outputs, ("out", self.n), 0.0, |index| chain[index as usize])
    }
}

fn default_n(_: Scale, params: &Params) -> Vec<u64> {
    vec![if params.get(COST) == Some(&RATE.into()) { 256 } else { 1 }]
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "n tiny kernels and one wait, by the host's clock",
        counted: "n launches for the rate, else the time",
        axes: vec![Axis::size(default_n), Axis::types(&[Element::U32]), Axis::words(COST, &["latency", RATE, COMPILE])],
        variants: variants::all(),
        is_warm: true,
        ..Benchmark::new("launch", Group::Overhead, RowKind::Launch, Launch::pose)
    }
}

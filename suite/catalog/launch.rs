//! `launch`: what the host pays to run a kernel that does next to nothing.
//!
//! A sample is n launches and one wait, by the host's clock. Each launch extends a hash of the one before, so the
//! check sees one that is missing or out of order.

use super::common::*;

const COST: &str = "cost";
const RATE: &str = "rate";
const COMPILE: &str = "compile";

/// Each launch is a step of the plan, with bindings of its own, so their number has to be bounded.
const MOST_LAUNCHES: u64 = 16_384;

/// The multiplier of the shader's hash.
const FACTOR: u32 = 1_664_525;

struct Launch {
    n: u64,
    terms: Words,
    work: Work,
    timed: Timed,
}

impl Launch {
    fn new(case: &Case) -> Result<Self> {
        let n = case.n_up_to(MOST_LAUNCHES, "n counts launches")?;
        let (work, timed) = match case.word(COST)? {
            RATE => (Work::Items(n as f64), Timed::RoundTrip),
            COMPILE => (Work::Hops(1.0), Timed::Compilation { salt: "SALT" }),
            // However many are launched, the host waits once.
            _ => (Work::Hops(1.0), Timed::RoundTrip),
        };
        Ok(Self { n, terms: Words::new(case.seed), work, timed })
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
        let hashes = (0..self.n).scan(0_u32, |hash, index| {
            *hash = hash.wrapping_mul(FACTOR).wrapping_add(self.terms.at(index));
            Some(*hash)
        });
        check::exactly(outputs, "out", &hashes.collect::<Vec<_>>())
    }
}

const SHADER: wgsl::File = wgsl::file!("launch");

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let shader = SHADER.shader();
    let launch = |i| Pass::new(shader.clone(), 0).tensors(&["out", "a"]).count("i", i).dispatch(plan, [1]);
    (0..case.n()).map(launch).collect()
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "n tiny kernels and one wait, by the host's clock",
        counted: "n launches for the rate, else the time",
        axes: vec![
            Axis::size(|_, params| vec![if params.get(COST) == Some(&RATE.into()) { 256 } else { 1 }]),
            Axis::types(&[Element::U32]),
            Axis::words(COST, &["latency", RATE, COMPILE]),
        ],
        variants: vec![Variant::wgsl(&[SHADER], portable)],
        is_warm: true,
        ..Benchmark::new("launch", Group::Overhead, RowKind::Launch, Launch::new)
    }
}

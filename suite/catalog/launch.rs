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

fn reference(n: u64, terms: Words) -> Vec<u32> {
    let hashes = (0..n).scan(0_u32, |hash, index| {
        *hash = hash.wrapping_mul(FACTOR).wrapping_add(terms.at(index));
        Some(*hash)
    });
    hashes.collect()
}

fn problem(case: &Case) -> Result<Problem> {
    let (n, terms) = (case.n_up_to(MOST_LAUNCHES, "n counts launches")?, Words::new(case.seed));
    let tensors = [terms.input("a", n), Tensor::output("out", Element::U32, [n])];
    let (work, timed) = match case.word(COST) {
        RATE => (Work::Items(n as f64), Timed::RoundTrip),
        COMPILE => (Work::Hops(1.0), Timed::Compilation { salt: "SALT" }),
        // However many are launched, the host waits once.
        _ => (Work::Hops(1.0), Timed::RoundTrip),
    };
    let check = check::against("out", 0.0, move || reference(n, terms));
    Ok(Problem { timed, ..Problem::new(tensors, [work], check) })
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
            Axis::size(|_, case| vec![if case.word(COST) == RATE { 256 } else { 1 }]),
            Axis::types(&[Element::U32]),
            Axis::words(COST, &["latency", RATE, COMPILE]),
        ],
        variants: vec![Variant::wgsl(&[SHADER], portable)],
        is_warm: true,
        ..Benchmark::new("launch", Group::Overhead, RowKind::Launch, problem)
    }
}

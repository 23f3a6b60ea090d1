//! `atomics`: the rate of 32-bit atomic adds, from one contended counter to many.
//!
//! In iteration k, invocation i adds its amount to counter i + 256 k, modulo the number of counters.

mod variants;

use std::sync::OnceLock;

use crossflop_backends::{Error, Kind};

use super::{
    Accuracy, Axis, Benchmark, Case, Contents, Element, Group, Outputs, Params, Problem, RowKind, Scale, Stop, Tensor,
    Value, Work,
    words::{self, Words},
};

const ADDRESSES: &str = "addresses";
const ITERATIONS: &str = "iterations";
const SPACE: &str = "space";
const WORKGROUP: &str = "workgroup";

/// The counters by which an invocation moves on. A subgroup's adds stay within whole lines.
const STEP: u64 = 256;

/// The counters that a workgroup has room for.
const MOST_LOCAL: u64 = 4096;

/// Odd, so that no number of dropped adds can wrap to nothing.
#[inline(always)]
fn amount(words: Words, invocation: u64) -> u32 {
    words.at(invocation) | 1
}

struct Atomics {
    n: u64,
    words: Words,
    addresses: u64,
    iterations: u64,
    totals: OnceLock<Vec<u32>>,
}

impl Atomics {
    fn of(case: &Case) -> Result<Self, Error> {
        let (addresses, iterations) = (case.count(ADDRESSES)?, case.count(ITERATIONS)?);
        // Adds to one counter take turns, at about 10^9 a second on a large GPU. A system resets one that is busy for long.
        let most = addresses.min(16) << 30;
        if case.n().saturating_mul(iterations) > most {
            return Err(Error::Unsupported(format!("with {addresses} counters, the limit is {most} adds")));
        }
        Ok(Self { n: case.n(), words: Words::new(case.seed), addresses, iterations, totals: OnceLock::new() })
    }

    /// Each iteration adds what the first did, moved on. So the totals of 2k iterations are those of k
    /// plus the same moved on k steps, and the host's work does not grow with n · iterations.
    fn on_the_host(&self) -> Vec<u32> {
        let len = self.addresses as usize;
        let add_moved = |totals: &mut [u32], more: &[u32], steps: u64| {
            let (wrapped, ahead) = totals.split_at_mut((steps * STEP) as usize % len);
            ahead.iter_mut().chain(wrapped).zip(more).for_each(|(total, &more)| *total = total.wrapping_add(more));
        };
        let amount = |invocation| amount(self.words, invocation);
        let once: Vec<_> = (0..self.addresses).map(|at| words::sum((at..self.n).step_by(len).map(amount))).collect();
        let (mut totals, mut done) = (once.clone(), 1);
        for bit in (0..self.iterations.ilog2()).rev() {
            let half = totals.clone();
            add_moved(&mut totals, &half, done);
            done *= 2;
            if self.iterations >> bit & 1 == 1 {
                add_moved(&mut totals, &once, done);
                done += 1;
            }
        }
        totals
    }
}

impl Problem for Atomics {
    fn tensors(&self) -> Vec<Tensor> {
        let words = self.words;
        let amounts = Tensor::input("amounts", [self.n], Contents::of(Element::U32, move |at| amount(words, at)));
        vec![amounts, Tensor::output("counters", Element::U32, [self.addresses])]
    }

    fn work(&self) -> Vec<Work> {
        vec![Work::Operations(self.n as f64 * self.iterations as f64)]
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        words::compare(outputs, "counters", self.totals.get_or_init(|| self.on_the_host()))
    }
}

/// Rates differ a thousandfold, so the size follows the counters that can be added to at once.
fn default_n(scale: Scale, params: &Params) -> Vec<u64> {
    let Some(&Value::Integer(addresses)) = params.get(ADDRESSES) else { return Vec::new() };
    let on_a_large_gpu = match params.get(SPACE) == Some(&WORKGROUP.into()) {
        true if addresses > MOST_LOCAL => return Vec::new(),
        true => (addresses << 18).clamp(1 << 19, 1 << 22),
        false => (addresses << 9).clamp(1 << 13, 1 << 20),
    };
    vec![match scale.kind {
        Kind::Discrete => on_a_large_gpu,
        Kind::Integrated => on_a_large_gpu / 8,
        Kind::Emulated | Kind::Cpu => 1 << 11,
    }]
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "n invocations add to `addresses` 32-bit counters, in storage or workgroup memory",
        counted: "n * iterations OP",
        axes: vec![
            Axis::size(default_n),
            Axis::types(&[Element::U32]),
            Axis::words(SPACE, &["storage", WORKGROUP]),
            // With one counter, some drivers merge a subgroup's adds, and there is little contention left to see.
            Axis::counts(ADDRESSES, [1, 1 << 28], &[2, 256, 1 << 20]),
            Axis::amounts(ITERATIONS, [1, 1 << 16], &[256]),
        ],
        variants: variants::all(),
        ..Benchmark::new("atomics", Group::Memory, RowKind::Operation, |case| Ok(Box::new(Atomics::of(case)?)))
    }
}

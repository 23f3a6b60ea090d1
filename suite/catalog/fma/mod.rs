//! `fma`: the peak rate of fused multiply-adds.
//!
//! Each of n pairs is turned `iterations` times by `x += e·y; y -= e·x`. With e = 0.5 the products
//! are exact, so fused and unfused arithmetic agree and the host can replay a pair bit for bit. The
//! pair circles the origin, so every iteration changes it, and none can be dropped unseen.
//!
//! In i32 the arithmetic wraps, and e is a large odd number that no compiler gets to see. Only the
//! pair (0, 0) then stays as it is.

mod simd;
mod variants;

use std::sync::OnceLock;

use crossflop_backends::{Ceilings, Error, Kind};
use half::f16;
use rayon::prelude::*;

use super::{
    Accuracy, Axis, Benchmark, Case, Contents, Element, Group, Outputs, Params, Problem, RowKind, Scale, Seed, Stop,
    Tensor, Values, Work, check, scramble,
};

/// e, in a type.
fn factor(ty: Element) -> f64 {
    // A power of the turn is the identity sooner, the more often 2 divides e² - 1. Here that is the least, 3 times.
    if ty == Element::I32 { f64::from(0x3C6E_F375) } else { 0.5 }
}

const ITERATIONS: &str = "iterations";

/// The starting pairs repeat, so the host replays few and still checks every output. The period is a prime,
/// so that no vector or workgroup lines up with it.
const STARTS: u64 = 509;

struct Fma {
    case: Case,
    iterations: u64,
    replayed: OnceLock<Vec<[f64; 2]>>,
}

/// `a · b + c` as a type has it. The product of floats is exact.
fn multiply_add(ty: Element, a: f64, b: f64, c: f64) -> f64 {
    match ty {
        Element::I32 => (a as i32).wrapping_mul(b as i32).wrapping_add(c as i32).into(),
        // Each type has more than twice the precision of the next, so rounding in steps changes no sum.
        Element::F16 => f16::from_f32((a * b + c) as f32).to_f64(),
        Element::F32 => ((a * b + c) as f32).into(),
        _ => a * b + c,
    }
}

fn replay(ty: Element, [mut x, mut y]: [f64; 2], iterations: u64) -> [f64; 2] {
    let e = factor(ty);
    for _ in 0..iterations {
        x = multiply_add(ty, y, e, x);
        y = multiply_add(ty, x, -e, y);
    }
    [x, y]
}

/// The first `STARTS` of x, for stream 1, or of y.
fn starts(seed: Seed, ty: Element, stream: u64) -> Vec<f64> {
    let floats = Values::new(seed, stream, ty).scaled(256.0);
    let value = |i| if ty == Element::I32 { f64::from(scramble(seed.stream(stream), i) as i32) } else { floats.at(i) };
    (0..STARTS).map(value).collect()
}

impl Fma {
    fn pose(case: &Case) -> Result<Box<dyn Problem>, Error> {
        Ok(Box::new(Self { case: case.clone(), iterations: case.count(ITERATIONS)?, replayed: OnceLock::new() }))
    }

    fn on_the_host(&self) -> Vec<[f64; 2]> {
        let (ty, seed, iterations) = (self.case.element(), self.case.seed, self.iterations);
        let pairs =
            starts(seed, ty, 1).into_par_iter().zip(starts(seed, ty, 2)).take(STARTS.min(self.case.n()) as usize);
        pairs.map(|pair| replay(ty, pair.into(), iterations)).collect()
    }
}

impl Problem for Fma {
    fn tensors(&self) -> Vec<Tensor> {
        let (n, ty, seed) = (self.case.n(), self.case.element(), self.case.seed);
        let [x, y] = [1, 2]
            .map(|stream| starts(seed, ty, stream))
            .map(|starts| Contents::narrowed(ty, move |i| starts[(i % STARTS) as usize]));
        vec![
            Tensor::output("x_out", ty, [n]),
            Tensor::output("y_out", ty, [n]),
            Tensor::input("x", [n], x),
            Tensor::input("y", [n], y),
        ]
    }

    fn work(&self) -> Vec<Work> {
        let count = 4.0 * self.case.n() as f64 * self.iterations as f64;
        vec![if self.case.element() == Element::I32 { Work::Operations(count) } else { Work::Flops(count) }]
    }

    fn ceiling(&self, chip: &Ceilings) -> Option<f64> {
        match self.case.element() {
            Element::F16 => chip.f16,
            Element::F32 => chip.f32,
            Element::F64 => chip.f64,
            _ => chip.i32,
        }
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let pairs = self.replayed.get_or_init(|| self.on_the_host());
        let half = |(k, array)| check::each(outputs, (array, self.case.n()), 0.0, |i| pairs[(i % STARTS) as usize][k]);
        check::worst(["x_out", "y_out"].into_iter().enumerate().map(half))
    }
}

fn default_n(scale: Scale, params: &Params) -> Vec<u64> {
    vec![match (Axis::element(params), scale.kind.is_gpu()) {
        // A GPU multiplies integers at half the rate of f32 or less, and an emulator converts each f16 twice.
        (Element::I32, true) => scale.elements(Element::F64) / 16,
        (ty, true) => scale.elements(ty) / 16,
        (Element::F16, false) => 1 << 12,
        (_, false) if scale.kind == Kind::Cpu && scale.is_quick => 1 << 16,
        (_, false) => 1 << 18,
    }]
}

pub(super) fn benchmark() -> Benchmark {
    let iterations = Axis::amounts(ITERATIONS, [1, 1 << 24], &[4096]);
    Benchmark {
        summary: "chains of fused multiply-adds on n pairs of numbers",
        counted: "4n * iterations FLOP, or operations in i32",
        axes: vec![
            Axis::size(default_n),
            Axis::types(&[Element::F16, Element::F32, Element::F64, Element::I32]),
            iterations,
        ],
        variants: variants::all(),
        ..Benchmark::new("fma", Group::Arithmetic, RowKind::VectorPeak, Fma::pose)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pair_stays_finite_and_moves_at_every_turn() {
        for (seed, ty) in (0..).map(Seed).zip([Element::F16, Element::F32, Element::F64, Element::I32]) {
            for mut pair in starts(seed, ty, 1).into_iter().zip(starts(seed, ty, 2)).map(<[f64; 2]>::from) {
                for turn in 0..4096 {
                    let next = replay(ty, pair, 1);
                    assert!(next != pair && next.iter().all(|it| it.is_finite()), "{ty:?}, turn {turn}: {pair:?}");
                    pair = next;
                }
            }
        }
    }
}

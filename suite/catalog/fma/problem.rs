//! The problem of `fma`: each of n pairs is turned `iterations` times by `x += e·y; y -= e·x`.
//!
//! With e = 0.5 the products are exact, so fused and unfused arithmetic agree, and the host can replay a pair bit for
//! bit. The pair circles the origin, so every iteration changes it, and none can be dropped unseen.
//!
//! In i32 the arithmetic wraps, and e is a large odd number that no compiler gets to see. Only the pair (0, 0) then
//! stays as it is.

use half::f16;

use crate::catalog::common::*;

pub const ITERATIONS: &str = "iterations";

/// The starting pairs repeat, so the host replays few and still checks every output. The period is a prime, so that
/// no vector or workgroup lines up with it.
const PERIOD: u64 = 509;

/// The factor e.
pub fn factor(element: Element) -> f64 {
    // An integer pair comes back to its start sooner, the more often 2 divides e² - 1. Here that is the least, 3 times.
    if element == Element::I32 { f64::from(0x3C6E_F375) } else { 0.5 }
}

/// `a · b + c` in the arithmetic of a type. The product of floats is exact.
fn multiply_add(element: Element, a: f64, b: f64, c: f64) -> f64 {
    match element {
        Element::I32 => (a as i32).wrapping_mul(b as i32).wrapping_add(c as i32).into(),
        // Each type has more than twice the precision of the next, so rounding in steps changes no sum.
        Element::F16 => f16::from_f32((a * b + c) as f32).to_f64(),
        Element::F32 => ((a * b + c) as f32).into(),
        _ => a * b + c,
    }
}

fn replay(element: Element, [mut x, mut y]: [f64; 2], iterations: u64) -> [f64; 2] {
    let e = factor(element);
    for _ in 0..iterations {
        x = multiply_add(element, y, e, x);
        y = multiply_add(element, x, -e, y);
    }
    [x, y]
}

/// One period of the starting pairs.
fn starts(seed: Seed, element: Element) -> Vec<[f64; 2]> {
    let value = |stream, index| match element {
        Element::I32 => f64::from(scramble(seed.stream(stream), index) as i32),
        _ => Values::new(seed, stream, element).scaled(256.0).at(index),
    };
    (0..PERIOD).map(|index| [value(1, index), value(2, index)]).collect()
}

pub struct Fma {
    pub n: u64,
    pub element: Element,
    pub iterations: u64,
    seed: Seed,
    expected: OnceLock<Vec<[f64; 2]>>,
}

impl Fma {
    pub fn new(case: &Case) -> Result<Self> {
        let iterations = case.count(ITERATIONS)?;
        Ok(Self { n: case.n(), element: case.element(), iterations, seed: case.seed, expected: OnceLock::new() })
    }

    fn reference(&self) -> Vec<[f64; 2]> {
        let pairs = starts(self.seed, self.element).into_par_iter().take(PERIOD.min(self.n) as usize);
        pairs.map(|pair| replay(self.element, pair, self.iterations)).collect()
    }
}

impl Problem for Fma {
    fn tensors(&self) -> Vec<Tensor> {
        let &Self { n, element, seed, .. } = self;
        let input = |name, half: usize| {
            let starts = starts(seed, element);
            Tensor::input(name, [n], Contents::narrowed(element, move |i| starts[(i % PERIOD) as usize][half]))
        };
        vec![Tensor::output("x_out", element, [n]), Tensor::output("y_out", element, [n]), input("x", 0), input("y", 1)]
    }

    fn work(&self) -> Vec<Work> {
        let count = 4.0 * self.n as f64 * self.iterations as f64;
        vec![if self.element == Element::I32 { Work::Operations(count) } else { Work::Flops(count) }]
    }

    fn ceiling(&self, chip: &Ceilings) -> Option<f64> {
        match self.element {
            Element::F16 => chip.f16,
            Element::F32 => chip.f32,
            Element::F64 => chip.f64,
            _ => chip.i32,
        }
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let pairs = self.expected.get_or_init(|| self.reference());
        let check = |(half, name)| check::each(outputs, (name, self.n), 0.0, |i| pairs[(i % PERIOD) as usize][half]);
        check::worst(["x_out", "y_out"].into_iter().enumerate().map(check))
    }
}

#[test]
fn every_pair_stays_finite_and_moves_at_every_turn() {
    for (seed, element) in (0..).map(Seed).zip([Element::F16, Element::F32, Element::F64, Element::I32]) {
        for mut pair in starts(seed, element) {
            for turn in 0..4096 {
                let next = replay(element, pair, 1);
                assert!(next != pair && next.iter().all(|it| it.is_finite()), "{element}, turn {turn}: {pair:?}");
                pair = next;
            }
        }
    }
}

//! `fma`: the peak rate of fused multiply-adds.
//!
//! Each of n pairs is turned `iterations` times by `x += e·y; y -= e·x`. With e = 0.5 the products
//! are exact, so fused and unfused arithmetic agree and the host can replay a pair bit for bit. The
//! pair circles the origin, so every iteration changes it, and none can be dropped unseen.

mod simd;
mod variants;

use std::{rc::Rc, sync::OnceLock};

use crossflop_backends::{Error, Float};
use rayon::prelude::*;

use super::{
    Array, Axis, Benchmark, Case, Domain, Outputs, Problem, Role, Scale, Stop, Value, Values, Work, check,
    host::Element,
};

const E: f64 = 0.5;
const ITERATIONS: &str = "iterations";

/// The seeds repeat, so the host replays few and still checks every output. The period is a prime,
/// so that no vector or workgroup lines up with it.
const SEEDS: u64 = 509;

struct Fma {
    case: Case,
    iterations: u64,
    replayed: OnceLock<Vec<[f64; 2]>>,
}

fn replay<T: Element>(seed: [f64; 2], iterations: u64) -> [T; 2] {
    let ([mut x, mut y], e) = (seed.map(T::from_f64), T::from_f64(E));
    for _ in 0..iterations {
        x += y * e;
        y -= x * e;
    }
    [x, y]
}

impl Fma {
    fn pose(case: &Case) -> Result<Box<dyn Problem>, Error> {
        Ok(Box::new(Self { case: case.clone(), iterations: case.count(ITERATIONS)?, replayed: OnceLock::new() }))
    }

    fn seeds(&self) -> [Values; 2] {
        [1, 2].map(|stream| Values::new(stream, self.case.float).repeating(SEEDS).scaled(256.0))
    }

    fn on_the_host(&self) -> Vec<[f64; 2]> {
        let (seeds, float, iterations) = (self.seeds(), self.case.float, self.iterations);
        let pair = |i| match (float, seeds.map(|values| values.at(i))) {
            (Float::F32, seed) => replay::<f32>(seed, iterations).map(f64::from),
            (Float::F64, seed) => replay(seed, iterations),
        };
        (0..SEEDS.min(self.case.n)).into_par_iter().map(pair).collect()
    }
}

impl Problem for Fma {
    fn arrays(&self) -> Vec<Array> {
        let [x, y] = self.seeds().map(Role::Input);
        let roles = [("x_out", Role::Output), ("y_out", Role::Output), ("x", x), ("y", y)];
        roles.map(|(name, role)| Array { name, len: self.case.n, role }).into()
    }

    fn work(&self) -> Work {
        Work::Flops(4.0 * self.case.n as f64 * self.iterations as f64)
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<(), Stop> {
        let pairs = self.replayed.get_or_init(|| self.on_the_host());
        let half = |(k, array)| check::each(outputs, (array, self.case.n), 0.0, |i| pairs[(i % SEEDS) as usize][k]);
        ["x_out", "y_out"].into_iter().enumerate().try_for_each(half)
    }
}

fn default_n(scale: Scale, float: Float) -> u64 {
    if scale.kind.is_gpu() { scale.elements(float) / 16 } else { 1 << 18 }
}

pub(super) fn benchmark() -> Benchmark {
    let iterations = Axis {
        name: ITERATIONS.into(),
        domain: Domain::Integer { least: 1, most: 1 << 24 },
        defaults: vec![Value::Integer(4096)],
    };
    Benchmark {
        name: "fma",
        summary: "chains of fused multiply-adds on n pairs of numbers",
        counted: "4n * iterations FLOP",
        axes: vec![Axis::size(), Axis::types(&[Float::F32, Float::F64]), iterations],
        default_n,
        pose: Rc::new(Fma::pose),
        variants: variants::all(),
    }
}

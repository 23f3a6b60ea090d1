//! `roofline`: the rate of f32 arithmetic against its intensity, in FLOP for each byte read.
//!
//! A tensor is read once, as pairs, and each pair is turned as in `fma`: `x += e·y; y -= e·x`. With e = 0.5 the host
//! can replay that bit for bit. The outputs are sums of the results' bits.

use super::common::*;

const INTENSITY: &str = "intensity";
const INTENSITIES: [u64; 9] = [1, 2, 4, 8, 16, 32, 64, 128, 256];
const E: f32 = 0.5;

/// The vectors of four elements that an invocation adds into its sum.
const TERMS: u64 = 16;

/// The vectors repeat, so the host replays few and still checks all. The period is a prime, and fills 64 KiB, which is
/// far more than the block that a memory controller compresses.
const PERIOD: u64 = 4093;

fn reference(vectors: u64, intensity: u64, a: Values) -> Vec<u32> {
    let replay = |vector: u64| {
        let [mut x, mut y, mut u, mut v] = [0, 1, 2, 3].map(|lane| a.at(4 * vector + lane) as f32);
        for _ in 0..2 * intensity {
            (x, u) = (x + y * E, u + v * E);
            (y, v) = (y - x * E, v - u * E);
        }
        words::sum([x, y, u, v].map(f32::to_bits))
    };
    let turned: Vec<_> = (0..PERIOD.min(vectors)).into_par_iter().map(replay).collect();
    words::interleaved_sums(vectors, TERMS, |vector| turned[(vector % PERIOD) as usize])
}

fn problem(case: &Case) -> Result<Problem> {
    let (vectors, intensity) = (case.n().div_ceil(4), case.count(INTENSITY));
    let (a, invocations) = (Values::new(case.seed, 1, Element::F32).scaled(256.0), vectors.div_ceil(TERMS));
    let period: Vec<_> = (0..4 * PERIOD).map(|index| a.at(index) as f32).collect();
    let repeated = Contents::of(Element::F32, move |index| period[(index % (4 * PERIOD)) as usize]);
    let tensors = [Tensor::input("a", [vectors, 4], repeated), Tensor::output("sums", Element::U32, [invocations])];

    let (flops, bytes) = (16.0 * vectors as f64 * intensity as f64, 16.0 * vectors as f64 + 4.0 * invocations as f64);
    let work = [Work::Flops(flops), Work::Bytes(bytes)];
    let problem = Problem::new(tensors, work, check::against("sums", 0.0, move || reference(vectors, intensity, a)));
    Ok(problem.with_ceiling(move |chip| Some(chip.f32?.min(chip.bandwidth? * flops / bytes))))
}

const SHADER: wgsl::File = wgsl::file!("roofline");

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (vectors, intensity) = (case.n().div_ceil(4), case.count(INTENSITY));
    let (invocations, size) = (vectors.div_ceil(TERMS), wgsl::workgroup_size(plan));
    Pass::new(SHADER.set("WG", size), 4 * (intensity / 16 + 20))
        .tensors(&["sums", "a"])
        .uniform("e", E.to_ne_bytes())
        .count(INTENSITY, intensity)
        .count("vectors", vectors)
        .count("invocations", invocations)
        .dispatch(plan, wgsl::grid(invocations.div_ceil(size)))
}

fn default_intensities(scale: Scale, _: &Case) -> Vec<u64> {
    INTENSITIES.into_iter().step_by(if scale.is_quick { 2 } else { 1 }).collect()
}

pub(super) fn benchmark() -> Benchmark {
    let size =
        Axis::size(|scale, _| vec![if scale.kind == Kind::Emulated { 1 << 18 } else { scale.elements(Element::F32) }]);
    let intensity = Axis::counts(INTENSITY, [1, 1 << 14], &INTENSITIES).by_device(default_intensities);
    Benchmark {
        summary: "`intensity` FLOP for each byte of n f32 elements, which are read once",
        counted: "4n * intensity FLOP",
        axes: vec![size, Axis::types(&[Element::F32]), intensity],
        variants: vec![Variant::wgsl(&[SHADER], portable).tuning(&[wgsl::ANY_WORKGROUP])],
        ..Benchmark::new("roofline", Group::Arithmetic, RowKind::IntensitySweep, problem)
    }
}

#[test]
fn the_ceiling_is_the_lower_roof() {
    let mut chip = crossflop_backends::Ceilings { bandwidth: Some(1040.0), f32: Some(20_000.0), ..Default::default() };
    let [low, high] = [2, 64].map(|intensity| problem(&Case::of_counts([("n", 64), (INTENSITY, intensity)])).unwrap());
    // 256 bytes are read and 4 are written, so the bandwidth allows 4 executions a second.
    assert_eq!([(low.ceiling)(&chip), (high.ceiling)(&chip)], [Some(2048.0), Some(20_000.0)]);
    chip.bandwidth = None;
    assert_eq!((high.ceiling)(&chip), None);
}

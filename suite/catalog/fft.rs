//! `fft`: forward Fourier transforms of `length` points each, over n complex points of f32.
//!
//! A point is its real part and then its imaginary part. The transforms are out of place, and not normalised. Each
//! input reaches every result of its transform with its full magnitude, which is over 1, so a missing one shows.

use std::f64::consts::TAU;

use super::common::*;

pub(super) const LENGTH: &str = "length";

/// The shortest and the longest transform, which fills 32 KiB of workgroup memory.
const LENGTHS: [u64; 2] = [16, 4096];

/// The transform that results are checked against: Cooley and Tukey's in radix 2, in place and in f64. `length` is a
/// power of two, and at least 2.
fn reference(length: usize) -> impl Fn(&mut [[f64; 2]]) {
    // From index `half` on, these are the roots for joining two transforms of `half` points.
    let root = |at: usize| {
        let half = 1 << at.max(1).ilog2();
        (-TAU * (at % half) as f64 / (2 * half) as f64).sin_cos()
    };
    let roots: Vec<_> = (0..length).map(root).collect();
    let mirrored = (0..length).map(|at| (at, at.reverse_bits() >> (usize::BITS - length.ilog2())));
    let swaps: Vec<_> = mirrored.filter(|(at, mirror)| at < mirror).collect();
    move |points| {
        swaps.iter().for_each(|&(at, mirror)| points.swap(at, mirror));
        for half in (0..length.ilog2()).map(|level| 1 << level) {
            for pair in points.chunks_exact_mut(2 * half) {
                let (evens, odds) = pair.split_at_mut(half);
                for ((even, odd), &(sin, cos)) in evens.iter_mut().zip(odds).zip(&roots[half..]) {
                    let (re, im) = (odd[0] * cos - odd[1] * sin, odd[1] * cos + odd[0] * sin);
                    (*even, *odd) = ([even[0] + re, even[1] + im], [even[0] - re, even[1] - im]);
                }
            }
        }
    }
}

fn problem(case: &Case) -> Result<Problem> {
    let (n, length) = (case.n(), case.count(LENGTH));
    if !n.is_multiple_of(length) {
        return Err(Error::Unsupported(format!("n counts points, and has to be a multiple of length = {length}")));
    }
    let (a, shape) = (Values::new(case.seed, 1, Element::F32), [n / length, length, 2]);
    let tensors = [Tensor::input("a", shape, a), Tensor::output("out", Element::F32, shape)];
    // By convention, each point of a transform of length L takes 5 log₂ L operations.
    let work = [Work::Bytes(16.0 * n as f64), Work::Flops(5.0 * n as f64 * f64::from(length.ilog2()))];

    // Results are as large as √length, and their rounding grows with them.
    let tolerance = 128.0 * Element::F32.epsilon() * (length as f64).sqrt();
    Ok(Problem::new(tensors, work, move |outputs| {
        let (reference, row) = (reference(length as usize), 2 * length);
        let transformed = |transform: u64, into: &mut [f64]| {
            check::fill(into, move |at| a.at(transform * row + at));
            reference(into.as_chunks_mut().0);
        };
        check::each_row(outputs, ("out", 2 * n), row, |_| tolerance, transformed)
    }))
}

const SHADER: wgsl::File = wgsl::file!("fft");
const PTX: Module = native::ptx!("generated/fft");

/// The points that an invocation keeps in registers, in both kernels.
const HELD: u64 = 16;

/// Adds a table with the first quarter of the roots of unity, clockwise.
fn add_roots(length: u64, plan: &mut dyn PlanBuilder) -> Result<()> {
    let root = move |at: u64| {
        let (sin, cos) = (-TAU * (at / 2) as f64 / length as f64).sin_cos();
        (if at.is_multiple_of(2) { cos } else { sin }) as f32
    };
    plan.add(Tensor::input("roots", [length / 4, 2], Contents::of(Element::F32, root)))
}

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (n, length) = (case.n(), case.count(LENGTH));
    add_roots(length, plan)?;
    let team = length / HELD;
    let size = plan.constant("WG", team.max(64));
    if size < team {
        return Err(Error::Unsupported(format!("a transform needs {team} invocations in one workgroup")));
    }
    let pass = Pass::new(SHADER.set("LENGTH", length).set("WG", size), 256).tensors(&["a", "roots", "out"]);
    pass.count("n", n).dispatch(plan, wgsl::grid(n.div_ceil(HELD * size)))
}

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (n, length) = (case.n(), case.count(LENGTH));
    add_roots(length, plan)?;
    // A block is one warp, unless a transform needs more.
    let threads = (length / HELD).max(32);
    let kernel = Kernel { module: PTX, threads, tile: [HELD * threads] };
    kernel.launch(plan, &format!("fft_{length}"), &["out", "a", "roots"], [Argument::value(n)], kernel.grid([n]))
}

fn cufft(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (length, [from, to]) = (case.count(LENGTH), plan.spans(["a", "out"])?);
    Ok(Step::Library(Routine::Fft(crossflop_backends::Fft { length, batch: case.n() / length, from, to })))
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "the Fourier transform of each `length` among n complex points",
        counted: "2n points of 8 bytes",
        axes: vec![
            Axis::size(|scale, _| vec![scale.footprint_bytes() / 16]),
            Axis::types(&[Element::F32]),
            Axis::powers_of_two(LENGTH, LENGTHS, &[1024]),
        ],
        variants: vec![
            Variant::wgsl(&[SHADER], portable).tuning(&[("WG", &[32, 64, 128, 256])]),
            Variant::native(&[PTX], ptx),
            Variant::library("cufft", &[Api::Cuda], cufft),
        ],
        ..Benchmark::new("fft", Group::Algorithms, RowKind::Algorithm, problem)
    }
}

#[test]
fn the_reference_agrees_with_the_definition() {
    let inputs: Vec<_> = (0..64).map(|at| [f64::from(at * at % 7), f64::from(at % 5) - 2.0]).collect();
    let mut results = inputs.clone();
    reference(64)(&mut results);
    for (frequency, [re, im]) in (0..).zip(results) {
        let [true_re, true_im] = (0..).zip(&inputs).fold([0.0; 2], |[re, im], (at, [x, y])| {
            let (sin, cos) = (TAU * f64::from(at * frequency) / 64.0).sin_cos();
            [re + x * cos + y * sin, im + y * cos - x * sin]
        });
        assert!((re - true_re).hypot(im - true_im) < 1e-10, "frequency {frequency}");
    }
}

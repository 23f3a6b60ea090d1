//! `mma`: the peak rate of the matrix units.
//!
//! Each of n blocks of 64 × 64 sums gets A · B added to it `iterations` times, where A is 64 × 32. The factors are
//! random integers of ±1 to ±8, which every type holds, so every sum is an integer.
//!
//! Hopper adds fp8 products with about 14 bits, which such sums would outgrow in a few iterations. To keep them small,
//! the second half of the depth all but undoes the first: A's is the same, and B's is the negative, but for one element
//! of each column, which is off by 1. An iteration then changes every sum by 1 to 7, and either half alone changes it
//! by far more. The matrix units cannot tell, and do all the work.

use itertools::iproduct;

use super::common::*;

const BLOCK: u64 = 64;
const DEPTH: u64 = 32;
const HALF: u64 = DEPTH / 2;
/// There are this many matrices A, which the blocks use in turn. No grid lines up with a prime.
const PANELS: u64 = 13;
/// The largest magnitude in A, and in the first half of B.
const LARGEST: u64 = 7;

/// A missing product is at least 1. This much is allowed for matrix units that round even an exact sum.
const TOLERANCE: f64 = 0.25;

/// An integer from 1 to [`LARGEST`], with either sign.
fn random(stream: u64, index: u64) -> f64 {
    let bits = scramble(stream, index);
    (1 + bits / 2 % LARGEST) as f64 * if bits & 1 == 0 { 1.0 } else { -1.0 }
}

/// An element of the panels of A, which are row-major.
fn a(seed: Seed, index: u64) -> f64 {
    random(seed.stream(1), index / DEPTH * HALF + index % HALF)
}

/// An element of B, which is column-major.
fn b(seed: Seed, index: u64) -> f64 {
    let (column, k) = (index / DEPTH, index % DEPTH);
    let first = random(seed.stream(2), column * HALF + k % HALF);
    let is_off = k % HALF == scramble(seed.stream(3), column) % HALF;
    if k < HALF { first } else { -first - if is_off { first.signum() } else { 0.0 } }
}

/// A · B, for each panel.
fn products(seed: Seed) -> Vec<f64> {
    let a: Vec<_> = (0..PANELS * BLOCK * DEPTH).map(|at| a(seed, at)).collect();
    let b: Vec<_> = (0..BLOCK * DEPTH).map(|at| b(seed, at)).collect();
    iproduct!(a.chunks(DEPTH as usize), b.chunks(DEPTH as usize)).map(|(row, column)| check::dot(row, column)).collect()
}

fn problem(case: &Case) -> Result<Problem> {
    let (n, element, iterations, seed) = (case.n(), case.element(), case.count(ITERATIONS), case.seed);
    // Within this limit every partial sum is exact, in whatever order an iteration's products are added.
    let bits = if element == Element::Fp8 { 13 } else { 23 };
    let most = ((1 << bits) - DEPTH * LARGEST * (LARGEST + 1)) / LARGEST;
    if iterations > most {
        return Err(Error::Unsupported(format!("sums of {element} are exact up to {most} iterations")));
    }
    let tensors = [
        Tensor::input("a", [PANELS, BLOCK, DEPTH], Contents::narrowed(element, move |index| a(seed, index))),
        Tensor::input("b", [BLOCK, DEPTH], Contents::narrowed(element, move |index| b(seed, index))),
        Tensor::output("c", if element == Element::I8 { Element::I32 } else { Element::F32 }, [n, BLOCK, BLOCK]),
    ];
    let sums = n.saturating_mul(BLOCK * BLOCK);
    let count = 2.0 * sums as f64 * (DEPTH * iterations) as f64;
    let work = [if element == Element::I8 { Work::Operations(count) } else { Work::Flops(count) }];

    let products = LazyCell::new(move || products(seed));
    let problem = Problem::new(tensors, work, move |outputs| {
        let (products, times) = (&*products, iterations as f64);
        let expected = |index| times * products[(index % (PANELS * BLOCK * BLOCK)) as usize];
        check::each(outputs, ("c", sums), TOLERANCE, expected)
    });
    Ok(problem.with_ceiling(move |chip| match element {
        Element::F16 | Element::Bf16 => chip.matrix_f16,
        Element::Tf32 => chip.matrix_tf32,
        Element::Fp8 => chip.matrix_fp8,
        _ => chip.matrix_i8,
    }))
}

const TENSORS: [&str; 3] = ["c", "a", "b"];

const SHADER: wgsl::File = wgsl::file!("mma");
const PTX: Module = native::ptx!("generated/mma");
const PTX_FP8: Module = native::ptx!("generated/mma_fp8");
const WMMA: Module = native::ptx!("generated/mma_volta");
const WGMMA: Module = native::ptx!("generated/mma_warpgroup");
const HIP: Module = native::hip!("matrix.h", "mma.hip");

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (n, iterations, side) = (case.n(), case.count(ITERATIONS), wgsl::matrix_side(plan)?);
    let shader = SHADER.with_matrices(side).set("WG", wgsl::workgroup_of_subgroups(plan, 4));
    // One subgroup may have to do every part of a block.
    let passes = (BLOCK / (2 * side)).pow(2) * HALF / side;
    Pass::new(shader, passes * (iterations + 4))
        .tensors(&TENSORS)
        .count("n * 4096", n.saturating_mul(BLOCK * BLOCK))
        .count("n", n)
        .count("panels", PANELS)
        .count(ITERATIONS, iterations)
        .dispatch(plan, wgsl::grid(n))
}

/// In every module, 128 threads compute one block of sums.
fn native(module: Module, case: &Case, plan: &dyn PlanBuilder) -> Result<Step> {
    let kernel = Kernel { module, threads: 128, tile: [1] };
    let values = [PANELS as u32, case.count(ITERATIONS) as u32].map(Argument::value);
    kernel.launch(plan, &format!("mma_{}", case.element()), &TENSORS, values, [case.n()])
}

pub(super) fn benchmark() -> Benchmark {
    // The first is several times what a large card holds at once, since it shares out the last blocks unevenly.
    let size = Axis::size(|scale, _| vec![scale.by_kind(8192, 1024, 4)]);
    let types = Axis::types(&[Element::F16, Element::Bf16, Element::Tf32, Element::Fp8, Element::I8]);
    Benchmark {
        summary: "products of 64x32 by 32x64 on the matrix units, added up in n blocks",
        counted: "2 * 64 * 64 * 32 * n * iterations FLOP, or operations in i8",
        axes: vec![size, types, Axis::amounts(ITERATIONS, [1, 1 << 20], &[512])],
        variants: vec![
            Variant::wgsl(&[SHADER], portable).taking(is_f16).tuning(&[("WG", &[64, 128, 256])]),
            Variant::native(&[PTX, PTX_FP8], |case, plan| {
                native(if case.element() == Element::Fp8 { PTX_FP8 } else { PTX }, case, plan)
            }),
            Variant::native(&[WMMA], |case, plan| native(WMMA, case, plan)).named("ptx-wmma").taking(is_f16),
            Variant::native(&[WGMMA], |case, plan| native(WGMMA, case, plan)).named("ptx-wgmma"),
            MatrixUnits::Mfma.variant(HIP, |case, plan| native(HIP, case, plan)),
            MatrixUnits::Wmma.variant(HIP, |case, plan| native(HIP, case, plan)),
        ],
        ..Benchmark::new("mma", Group::Arithmetic, RowKind::MatrixPeak, problem)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_iteration_changes_every_sum_and_by_little() {
        assert!((0..8).map(Seed).flat_map(products).all(|product| (1.0..=7.0).contains(&product.abs())));
    }

    /// `m16n8k8` is the smallest instruction, and cooperative matrices go down to 8 × 8 × 8.
    #[test]
    fn no_piece_of_a_product_that_an_instruction_computes_is_all_zero() {
        let piece = |row: u64, column: u64, near: u64| -> f64 {
            (near..near + 8).map(|k| a(Seed(0), row * DEPTH + k) * b(Seed(0), column * DEPTH + k)).sum()
        };
        for square in 0..PANELS * 64 {
            let (top, left) = (square / 8 * 8, square % 8 * 8);
            for (near, depth) in [(0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32)] {
                let sum = |at: u64| {
                    (near..near + depth).step_by(8).map(|k| piece(top + at / 8, left + at % 8, k)).sum::<f64>()
                };
                assert!((0..64).any(|at| sum(at).abs() >= 1.0), "{top}, {left}, {near}");
            }
        }
    }
}

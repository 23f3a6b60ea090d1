//! `gemm`: C = A · B for square, row-major matrices. A and B are f32 or f16, and C is f32.
//!
//! The check is Freivalds's: for a random vector r of ±1, C·r must be A·(B·r).
//!
//! Over whole rows, rounding would hide an element that is off by 1, so the check takes each block of 256 columns
//! apart. Several wrong elements in a block can cancel under one r, so there are four such probes. Together they cost
//! a 64th of the product's work.

mod simd;

use crossflop_backends::TensorMap;

use super::common::*;

const BLOCK: usize = 256;
const PROBES: usize = 4;

type Probes = [Vec<f64>; PROBES];

/// A row's product with each probe, block by block.
fn checksums(row: &[f64], probes: &Probes) -> Vec<f64> {
    let blocks = row.chunks(BLOCK).enumerate();
    blocks.flat_map(|(block, row)| probes.iter().map(move |r| check::dot(row, &r[block * BLOCK..]))).collect()
}

fn row_of(matrix: Values, n: usize, row: usize) -> impl Iterator<Item = f64> {
    (row * n..(row + 1) * n).map(move |at| matrix.at(at as u64))
}

/// The checksums of each row of C.
fn reference(n: usize, a: Values, b: Values, probes: &Probes) -> Vec<Vec<f64>> {
    let b_r: Vec<_> = (0..n).into_par_iter().map(|k| checksums(&row_of(b, n, k).collect::<Vec<_>>(), probes)).collect();
    let times_b_r = |i| {
        let mut sums = vec![0.0; n.div_ceil(BLOCK) * PROBES];
        for (a, b_r) in row_of(a, n, i).zip(&b_r) {
            sums.iter_mut().zip(b_r).for_each(|(sum, b_r)| *sum += a * b_r);
        }
        sums
    };
    (0..n).into_par_iter().map(times_b_r).collect()
}

fn check_product(outputs: &mut dyn Outputs, n: usize, probes: &Probes, expected: &[Vec<f64>]) -> Verdict {
    // Rounding grows about as n does, and TF32's is far above this.
    let tolerance = (n as f64 / 8192.0).min(0.5);
    let check_row = |row: u64, found: &[f64]| {
        let sums = checksums(found, probes).into_iter().zip(&expected[row as usize]).enumerate();
        worst(sums.map(|(sum, (found, &expected))| {
            let left = sum / PROBES * BLOCK;
            let name = || format!("a checksum of c[{row}][{left}..{}]", n.min(left + BLOCK));
            check::one(name, found, expected, tolerance)
        }))
    };
    check::rows(outputs, ("c", (n * n) as u64), n as u64, || &check_row)
}

fn problem(case: &Case) -> Result<Problem> {
    let element = case.element();
    // Rounding grows with n, and beyond this side it nears the tolerance. Matrix units truncate their sums and do not
    // round them, so f16 gets there sooner.
    let longest = if element == Element::F16 { 8192 } else { 32_768 };
    let n = case.n_up_to(longest, "n is the side of a matrix, and a larger one cannot be checked")?;
    let ([a, b, signs], c) = (Values::streams(case.seed, element), Tensor::output("c", Element::F32, [n, n]));
    let tensors = [Tensor::input("a", [n, n], a), Tensor::input("b", [n, n], b), c];
    // The bytes are those of A and B, and of C in f32.
    let work = [Work::Flops((2 * n.pow(3)) as f64), Work::Bytes(((2 * element.bytes() + 4) * n * n) as f64)];

    let n = n as usize;
    let probes = move || std::array::from_fn(|probe| row_of(signs, n, probe).map(f64::signum).collect());
    let expected = LazyCell::new(move || reference(n, a, b, &probes()));
    let problem = Problem::new(tensors, work, move |outputs| check_product(outputs, n, &probes(), &expected));
    Ok(problem.with_ceiling(move |chip| if element == Element::F16 { chip.matrix_f16 } else { chip.f32 }))
}

const TENSORS: [&str; 3] = ["a", "b", "c"];

const SHADER: wgsl::File = wgsl::file!("gemm");
/// The side of the square of C that one workgroup of [`SHADER`] computes.
const SHADER_TILE: u64 = 128;
const COOPERATIVE: wgsl::File = wgsl::file!("gemm_cooperative");

// A tile is the columns and the rows of C that a block computes.
const PTX: Kernel<2> = Kernel { module: native::ptx!("generated/gemm"), threads: 256, tile: [128, 128] };
const PTX_F16: Kernel<2> = Kernel { module: native::ptx!("generated/gemm_half"), threads: 128, tile: [128, 128] };
const PTX_ASYNC: Kernel<2> = Kernel { module: native::ptx!("generated/gemm_async"), threads: 256, tile: [256, 128] };
const HIP: Kernel<2> = Kernel { module: native::hip!("gemm.h", "gemm.hip"), threads: 256, tile: [256, 128] };
const HIP_MATRIX: Kernel<2> = Kernel { module: native::hip!("matrix.h", "gemm.h", "gemm_matrix.hip"), ..HIP };

/// This kernel is persistent, and a pair of its blocks computes one tile at a time.
const WGMMA: Kernel<2> = Kernel { module: WGMMA_MODULE, threads: 384, tile: [256, 256] };
const WGMMA_MODULE: Module = Module { shared_bytes: 229_440, ..native::ptx!("generated/gemm_warpgroup") };

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (n, depth, stages) = (case.n(), plan.constant("DEPTH", 16), plan.constant("STAGES", 1));
    let shader = SHADER.set("T", case.element()).set("DEPTH", depth).set("STAGES", stages);
    // A slice takes a loop over its depth, two loops that copy it, the tests that end the three, and its own pass.
    let pass = Pass::new(shader, (n.div_ceil(depth) + 1) * (depth + depth / 4 + 4));
    pass.tensors(&TENSORS).count("n", n).dispatch(plan, [n.div_ceil(SHADER_TILE); 2])
}

fn cooperative(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    // NVIDIA's Vulkan driver loses a fifth with the deeper slice, and its other compilers gain as much.
    let is_translated = plan.device().matrix_side.is_some() && matches!(plan.device().id.api, Api::Cuda | Api::OpenCl);
    let (n, depth) = (case.n(), plan.constant("DEPTH", if is_translated { 64 } else { 32 }));
    let (down, across) = (plan.constant("PARTS_DOWN", 2), plan.constant("PARTS_ACROSS", 2));
    let (side, size) = (wgsl::matrix_side(plan), wgsl::workgroup_of_subgroups(plan, down * across));
    let [height, width] = [down, across].map(|parts| parts * 4 * side);
    if [height, width].iter().any(|length| !(length * depth / 8).is_multiple_of(size)) {
        return Err(Error::Unsupported(format!("{size} invocations cannot share out a slice {depth} deep")));
    }
    let shader = COOPERATIVE
        .with_matrices(side)
        .set("WG", size)
        .set("DEPTH", depth)
        .set("PARTS_DOWN", down)
        .set("PARTS_ACROSS", across)
        .set("ALIGNED", n.is_multiple_of(8));
    // At worst one subgroup does every part, and a vector is fetched element by element.
    let per_slice = (height + width) * depth / 8 / size * 12 + depth / side + 4;
    let per_part = (n.div_ceil(depth) + 2) * per_slice + 16 * (down * across * side * side / size + 2);
    let pass = Pass::new(shader, down * across * per_part).tensors(&TENSORS).count("n", n);
    pass.dispatch(plan, [n.div_ceil(width), n.div_ceil(height)])
}

fn ptx(kernel: Kernel<2>, case: &Case, plan: &dyn PlanBuilder) -> Result<Step> {
    let n = case.n();
    let (entry, _) = native::entry_for_rows("gemm", n, case.lanes());
    kernel.launch(plan, &entry, &TENSORS, [Argument::value(n as i32)], kernel.grid([n, n]))
}

fn wgmma(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let n = case.n();
    let tiles: u64 = WGMMA.grid([n, n]).iter().product();
    // The blocks share the card's power, so we launch the fewest pairs that finish in the fewest rounds.
    let rounds = tiles.div_ceil((native::multiprocessors(plan) / 2).max(1));
    let map = |tensor, element, box_rows| {
        plan.span(tensor).map(|span| Argument::TensorMap(TensorMap { span, element, columns: n, box_rows }))
    };
    let maps = [map("a", Element::F16, 128)?, map("b", Element::F16, 64)?, map("c", Element::F32, 16)?];
    let values = maps.into_iter().chain([Argument::value(n as i32)]);
    WGMMA.launch(plan, "gemm_f16", &[], values, [2 * tiles.div_ceil(rounds)])
}

/// The grid has one dimension, and the kernel chooses the order of the tiles.
fn hip(kernel: Kernel<2>, case: &Case, plan: &dyn PlanBuilder) -> Result<Step> {
    let (n, element) = (case.n(), case.element());
    let tiles = kernel.grid([n, n]).iter().product();
    kernel.launch(plan, &format!("gemm_{element}"), &TENSORS, [Argument::value(n as u32)], [tiles])
}

fn simd(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let n = case.n() as usize;
    plan.scratch("packed", Element::F32, simd::packed_len(n) as u64)?;
    plan.call(&["a", "b"], &["c", "packed"], simd::kernel(n))
}

fn variants() -> Vec<Variant> {
    let [cublas, rocblas] = Variant::blas(|case, plan| {
        let [a, b, c] = plan.spans(TENSORS)?;
        Ok(Blas::Gemm { inputs: case.element(), n: case.n(), a, b, c })
    });
    vec![
        Variant::wgsl(&[SHADER], portable).tuning(&[("DEPTH", &[8, 16, 32]), ("STAGES", &[1, 2])]),
        Variant::wgsl(&[COOPERATIVE], cooperative).named("wgsl-cooperative").taking(is_f16).tuning(&[
            ("DEPTH", &[16, 32, 64]),
            ("PARTS_ACROSS", &[2, 4]),
            ("WG", &[128, 256, 512]),
        ]),
        Variant::native(&[PTX.module, PTX_F16.module], |case, plan| {
            ptx(if is_f16(&case.params) { PTX_F16 } else { PTX }, case, plan)
        }),
        Variant::native(&[PTX_ASYNC.module], |case, plan| ptx(PTX_ASYNC, case, plan))
            .named("ptx-async")
            .taking(is_not_f16),
        Variant::native(&[WGMMA.module], wgmma).named("ptx-wgmma").taking(is_f16),
        Variant::native(&[HIP.module], |case, plan| hip(HIP, case, plan)).taking(is_not_f16),
        MatrixUnits::Mfma.variant(HIP_MATRIX.module, |case, plan| hip(HIP_MATRIX, case, plan)),
        MatrixUnits::Wmma.variant(HIP_MATRIX.module, |case, plan| hip(HIP_MATRIX, case, plan)).taking(is_f16),
        Variant::simd(include_str!("simd.rs"), simd).taking(is_not_f16),
        cublas,
        rocblas,
    ]
}

fn default_n(scale: Scale, case: &Case) -> Vec<u64> {
    vec![match scale.kind {
        Kind::Emulated if case.element() == Element::F16 => 512,
        // Even a quick run needs this size in f16, since a smaller product ends before all the matrix units are busy.
        Kind::Discrete if !scale.is_quick || case.element() == Element::F16 => 4096,
        Kind::Discrete | Kind::Integrated => 2048,
        Kind::Emulated | Kind::Cpu => 1024,
    }]
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "the product of two square matrices of side n",
        counted: "2n^3 FLOP",
        axes: vec![Axis::size(default_n), Axis::types(&[Element::F16, Element::F32])],
        variants: variants(),
        metered: Metered::Always,
        ..Benchmark::new("gemm", Group::Algorithms, RowKind::Algorithm, problem)
    }
}

#[cfg(test)]
mod tests {
    use Element::{F16, F32};

    use super::*;
    use crate::record::Value;

    const N: usize = 257;

    fn check(element: Element, mut product: Vec<f64>) -> Verdict {
        let params = [("n".into(), Value::Integer(N as u64)), ("type".into(), element.name().into())];
        problem(&Case { params: params.into(), seed: Seed(0) }).unwrap().check.judge(&mut product)
    }

    /// The textbook product in f32, with `input` applied to each input and `round` to each partial sum.
    fn product(element: Element, input: fn(f32) -> f32, round: fn(f32) -> f32) -> Vec<f64> {
        let matrix = |of: Values| (0..N * N).map(|i| input(of.at(i as u64) as f32)).collect::<Vec<_>>();
        let [a, b] = Values::streams(Seed(0), element).map(matrix);
        let element = |at: usize| (0..N).fold(0.0, |sum, k| round(sum + a[at / N * N + k] * b[k * N + at % N]));
        (0..N * N).map(|at| element(at).into()).collect()
    }

    #[test]
    fn f32_passes_and_tf32_or_a_transposed_result_does_not() {
        let to_tf32 = |value: f32| f32::from_bits(value.to_bits() & !0 << 13);
        let right = product(F32, |it| it, |it| it);
        check(F32, right.clone()).unwrap();
        assert!(check(F32, product(F32, to_tf32, |it| it)).is_err());
        assert!(check(F32, (0..N * N).map(|at| right[at % N * N + at / N]).collect()).is_err());
    }

    #[test]
    fn f16_has_to_be_summed_in_f32() {
        check(F16, product(F16, |it| it, |it| it)).unwrap();
        assert!(check(F16, product(F16, |it| it, |sum| half::f16::from_f32(sum).to_f32())).is_err());
    }
}

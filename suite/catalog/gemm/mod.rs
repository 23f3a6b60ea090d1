//! `gemm`: C = A · B for square, row-major matrices. C has the type of A and B, but is f32 if they are f16.

mod half_async;
mod portable;
mod problem;
mod simd;
mod stream_k;

use problem::{TENSORS, problem};

use super::{common::*, product};

// A tile is the columns and the rows of C that a block computes.
const PTX: Kernel<2> = Kernel { module: native::ptx!("generated/gemm"), threads: 256, tile: [128, 128] };
const PTX_F16: Kernel<2> = Kernel { module: native::ptx!("generated/gemm_half"), threads: 128, tile: [128, 128] };
const HIP: Kernel<2> = Kernel { module: native::hip!("panel.h", "gemm.h", "gemm.hip"), threads: 256, tile: [256, 128] };
const HIP_MATRIX: Kernel<2> =
    Kernel { module: native::hip!("matrix.h", "panel.h", "gemm.h", "gemm_matrix.h", "gemm_matrix.hip"), ..HIP };

const WGMMA: Module = native::ptx!("generated/gemm_warpgroup");

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (n, kernel) = (case.n(), if is_f16(&case.params) { PTX_F16 } else { PTX });
    let entry =
        if is_f64(&case.params) { "gemm_f64".into() } else { native::entry_for_rows("gemm", n, case.lanes()).0 };
    kernel.launch(plan, &entry, &TENSORS, [Argument::value(n as i32)], kernel.grid([n, n]))
}

fn wgmma(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let n = case.n();
    let shape = product::Shape { m: n, n, k: n, input: Element::F16, is_gemm: true };
    product::steps(plan, (WGMMA, "gemm_f16"), shape, TENSORS, &[])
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
    let [plain, cooperative] = portable::variants();
    vec![
        plain,
        cooperative,
        Variant::native(&[PTX.module, PTX_F16.module], ptx),
        Variant::native(&[stream_k::F32.module, half_async::MODULE, aligned_rows::KERNEL.module], |case, plan| {
            if is_f16(&case.params) { half_async::steps(case, plan) } else { Ok(vec![stream_k::F32.step(case, plan)?]) }
        })
        .named("ptx-async")
        .taking(|params| !is_f64(params)),
        Variant::native(&[stream_k::F64.module], |case, plan| stream_k::F64.step(case, plan))
            .named("ptx-mma")
            .taking(is_f64),
        Variant::native(&[WGMMA, aligned_rows::KERNEL.module], wgmma).named("ptx-wgmma").taking(is_f16),
        Variant::native(&[HIP.module], |case, plan| hip(HIP, case, plan)).taking(is_f32),
        MatrixUnits::Mfma
            .variant(HIP_MATRIX.module, |case, plan| hip(HIP_MATRIX, case, plan))
            .taking(|params| !is_f64(params)),
        MatrixUnits::Wmma.variant(HIP_MATRIX.module, |case, plan| hip(HIP_MATRIX, case, plan)).taking(is_f16),
        Variant::simd(include_str!("simd.rs"), simd).taking(is_f32),
        cublas,
        rocblas,
    ]
}

fn default_n(scale: Scale, case: &Case) -> Vec<u64> {
    let is_large = scale.full_tensor_bytes >= 1 << 30;
    vec![match scale.kind {
        // Most GPUs have a 32nd of their speed in f64, or less, and a small one would take seconds over a product.
        Kind::Discrete if case.element() == Element::F64 && !is_large => 2048,
        Kind::Integrated if case.element() == Element::F64 => 1024,
        Kind::Emulated if case.element() != Element::F32 => 512,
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
        axes: vec![Axis::size(default_n), Axis::types(&[Element::F16, Element::F32, Element::F64])],
        variants: variants(),
        metered: Metered::Always,
        ..Benchmark::new("gemm", Group::Algorithms, RowKind::Algorithm, problem)
    }
}

//! `transpose`: a square, row-major matrix of f32, into another.

use super::common::*;

fn problem(case: &Case) -> Result<Problem> {
    let n = case.n_up_to(u32::MAX.into(), "n is the side of a matrix")?;
    let a = Values::new(case.seed, 1, Element::F32);
    let tensors = [Tensor::input("a", [n, n], a), Tensor::output("out", Element::F32, [n, n])];
    let column = move |row, into: &mut [f64]| check::fill(into, move |at| a.at(at * n + row));
    Ok(Problem::new(tensors, [Work::Bytes(8.0 * n.pow(2) as f64)], move |outputs| {
        check::each_row(outputs, ("out", n * n), n, |_| 0.0, column)
    }))
}

/// The elements in 32 bytes, which is the least that an NVIDIA card's memory writes at once.
const SECTOR: u64 = 8;

const SHADER: wgsl::File = wgsl::file!("transpose");

const PTX_BY_VECTORS: Kernel<2> = Kernel { module: native::ptx!("generated/transpose"), threads: 512, tile: [128, 64] };
const PTX_BY_ELEMENTS: Kernel<2> = Kernel { tile: [64, 64], ..PTX_BY_VECTORS };
const HIP: Kernel<2> = Kernel { module: native::hip!("transpose.hip"), threads: 256, tile: [64, 64] };

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    // A band of 0 orders the tiles down whole columns, which costs a CPU a third of its speed.
    let usual_band = if plan.device().kind.is_gpu() { 0 } else { 8 };
    let (n, side, band) = (case.n(), plan.constant("SIDE", 16), plan.constant("BAND", usual_band));
    let pass = Pass::new(SHADER.set("SIDE", side).set("BAND", band), 34)
        .entry(if n.is_multiple_of(4) { "by_vectors" } else { "by_elements" })
        .tensors(&["a", "out"])
        .bind("a_vectors", "a")
        .bind("out_vectors", "out")
        .count("n", n)
        .count("n^2", n * n);
    let (tiles, band) = (n.div_ceil(4 * side), band.max(1));
    pass.dispatch(plan, [tiles * band, tiles.div_ceil(band)])
}

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let n = case.n();
    let (kernel, entry, rows) = if n.is_multiple_of(SECTOR) {
        (PTX_BY_VECTORS, "transpose_by_vectors", n)
    } else {
        // This kernel moves a tile up by as much as a sector less one element.
        (PTX_BY_ELEMENTS, "transpose_by_elements", n + SECTOR - 1)
    };
    kernel.launch(plan, entry, &["out", "a"], [Argument::value(n as u32)], kernel.grid([rows, n]))
}

fn hip(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    HIP.launch(plan, "transpose_f32", &["out", "a"], [Argument::value(case.n() as u32)], HIP.grid([case.n(); 2]))
}

pub(super) fn benchmark() -> Benchmark {
    let [cublas, rocblas] = Variant::blas(|case, plan| {
        let [from, to] = plan.spans(["a", "out"])?;
        Ok(Blas::Transpose { n: case.n(), from, to })
    });
    Benchmark {
        summary: "the transpose of a square matrix of side n",
        counted: "2n^2 elements",
        axes: vec![Axis::size(|scale, _| vec![scale.for_streaming().square_side()]), Axis::types(&[Element::F32])],
        variants: vec![
            Variant::wgsl(&[SHADER], portable).tuning(&[("SIDE", &[8, 16]), ("BAND", &[0, 1, 8, 32])]),
            Variant::native(&[PTX_BY_VECTORS.module], ptx),
            Variant::native(&[HIP.module], hip),
            cublas,
            rocblas,
        ],
        ..Benchmark::new("transpose", Group::Algorithms, RowKind::Algorithm, problem)
    }
}

//! `gemv`: y = A · x for a square, row-major matrix of f32.

use super::common::*;

/// At this side the tolerance reaches half of the smallest term.
const LONGEST_SIDE: u64 = 1 << 18;

fn reference(n: u64, a: Values, x: Values) -> Vec<f64> {
    let x: Vec<_> = (0..n).map(|column| x.at(column)).collect();
    let times_x = |elements: &mut Vec<f64>, row: u64| {
        check::fill(elements, move |column| a.at(row * n + column));
        check::dot(elements, &x)
    };
    (0..n).into_par_iter().map_init(|| vec![0.0; x.len()], times_x).collect()
}

fn problem(case: &Case) -> Result<Problem> {
    let n = case.n_up_to(LONGEST_SIDE, "n is the side of a matrix, and a larger one cannot be checked")?;
    let [a, x] = Values::streams(case.seed, Element::F32);
    let tensors = [Tensor::input("a", [n, n], a), Tensor::input("x", [n], x), Tensor::output("y", Element::F32, [n])];
    let work = [Work::Bytes(4.0 * (n * (n + 2)) as f64), Work::Flops(2.0 * n.pow(2) as f64)];
    // One accumulator rounds n times, by the ε of a sum near √n, and those errors add up as √n.
    let tolerance = 16.0 * Element::F32.epsilon() * n as f64;
    Ok(Problem::new(tensors, work, check::against("y", tolerance, move || reference(n, a, x))))
}

const SHADER: wgsl::File = wgsl::file!("gemv");

/// The tile counts rows.
const PTX: Kernel = Kernel { module: native::ptx!("generated/gemv"), threads: 256, tile: [2] };

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (n, size, rows) = (case.n(), wgsl::workgroup_size(plan), plan.constant("ROWS", 4));
    let (shader, lanes) = SHADER.for_rows(n);
    let pass = Pass::new(shader.set("WG", size).set("ROWS", rows), (n.div_ceil(lanes * size) + 8) * (rows + 2));
    pass.tensors(&["a", "x", "y"]).count("n", n).count("n^2", n * n).dispatch(plan, [n.div_ceil(rows)])
}

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let n = case.n();
    let (entry, _) = native::entry_for_rows("gemv", n, 4);
    PTX.launch(plan, &entry, &["y", "a", "x"], [Argument::value(n as u32)], PTX.grid([n]))
}

pub(super) fn benchmark() -> Benchmark {
    let [cublas, rocblas] = Variant::blas(|case, plan| {
        let [a, x, y] = plan.spans(["a", "x", "y"])?;
        Ok(Blas::Gemv { n: case.n(), a, x, y })
    });
    Benchmark {
        summary: "a square matrix of side n times a vector",
        counted: "n^2 + 2n elements",
        axes: vec![Axis::size(|scale, _| vec![scale.square_side()]), Axis::types(&[Element::F32])],
        variants: vec![
            Variant::wgsl(&[SHADER], portable).tuning(&[("WG", &[64, 128, 256, 512]), ("ROWS", &[1, 2, 4, 8])]),
            Variant::native(&[PTX.module], ptx),
            cublas,
            rocblas,
        ],
        ..Benchmark::new("gemv", Group::Algorithms, RowKind::Algorithm, problem)
    }
}

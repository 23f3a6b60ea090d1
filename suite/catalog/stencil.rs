//! `stencil`: one step of heat diffusion in a cube of f32, by a stencil of seven points.
//!
//! A cell becomes a quarter of itself and an eighth of each of its six neighbours. A neighbour beyond a face is the
//! cell itself.

use super::common::*;

/// Up to this side, the cube's bytes can be counted in 64 bits.
const LONGEST_SIDE: u64 = 1 << 20;

/// The results of one row along x.
fn reference(n: u64, a: Values, row: u64, into: &mut [f64]) {
    let (y, z) = (row % n, row / n);
    let (before, after) = (|at: u64| at.max(1) - 1, |at: u64| (at + 1).min(n - 1));
    let [here, north, south, below, above] =
        [(y, z), (before(y), z), (after(y), z), (y, before(z)), (y, after(z))].map(|(y, z)| (z * n + y) * n);
    check::fill(into, move |x| {
        let along = a.at(here + before(x)) + a.at(here + after(x));
        a.at(here + x) / 4.0 + (along + a.at(north + x) + a.at(south + x) + a.at(below + x) + a.at(above + x)) / 8.0
    });
}

fn problem(case: &Case) -> Result<Problem> {
    let n = case.n_up_to(LONGEST_SIDE, "n is the side of a cube")?;
    let (a, cells) = (Values::new(case.seed, 1, Element::F32), n.pow(3));
    let tensors = [Tensor::input("a", [n; 3], a), Tensor::output("out", Element::F32, [n; 3])];
    // A cell takes six additions and two multiplications.
    let work = [Work::Bytes(8.0 * cells as f64), Work::Flops(8.0 * cells as f64)];
    let tolerance = 16.0 * Element::F32.epsilon();
    Ok(Problem::new(tensors, work, move |outputs| {
        check::each_row(outputs, ("out", cells), n, |_| tolerance, |row, into| reference(n, a, row, into))
    }))
}

const SHADER: wgsl::File = wgsl::file!("stencil");

/// The shape of the shader's workgroup.
const ACROSS: u64 = 32;
const DOWN: u64 = 4;

/// The tile counts vectors along x, and cells along y and z.
const PTX: Kernel<3> = Kernel { module: native::ptx!("generated/stencil"), threads: 128, tile: [32, 8, 4] };

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (n, rows, depth) = (case.n(), plan.constant("ROWS", 2), plan.constant("DEPTH", 16));
    let (shader, lanes) = SHADER.for_rows(n);
    let shader = if lanes == 1 { shader.set("LANE", 0) } else { shader };
    let shader = shader.set("ACROSS", ACROSS).set("DOWN", DOWN).set("ROWS", rows).set("DEPTH", depth);
    let pass = Pass::new(shader, (depth + 1) * (3 * rows + 4)).tensors(&["a", "out"]);
    let grid = [ACROSS * lanes, DOWN * rows, depth].map(|cells| n.div_ceil(cells));
    pass.count("n", n).count("n^3", n.pow(3)).dispatch(plan, grid)
}

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let n = case.n();
    let (entry, lanes) = native::entry_for_rows("stencil", n, 4);
    PTX.launch(plan, &entry, &["out", "a"], [Argument::value(n as u32)], PTX.grid([n / lanes, n, n]))
}

/// The two cubes together are at most one tensor of a bandwidth benchmark.
fn default_n(scale: Scale, _: &Case) -> Vec<u64> {
    let bytes = if scale.kind == Kind::Emulated { scale.footprint_bytes() } else { scale.tensor_bytes };
    (1..).map(|step| 32 * step).take_while(|side: &u64| 8 * side.pow(3) <= bytes).last().into_iter().collect()
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "a seven-point stencil over a cube of side n",
        counted: "2n^3 elements",
        axes: vec![Axis::size(default_n), Axis::types(&[Element::F32])],
        variants: vec![
            Variant::wgsl(&[SHADER], portable).tuning(&[("ROWS", &[1, 2, 4]), ("DEPTH", &[2, 4, 8, 16, 64])]),
            Variant::native(&[PTX.module], ptx),
        ],
        ..Benchmark::new("stencil", Group::Algorithms, RowKind::Algorithm, problem)
    }
}

//! The portable variants of `gemm`: one on the FMA units, and one with cooperative matrices.

use super::problem::{TENSORS, sums_of};
use crate::catalog::common::*;

const SHADER: wgsl::File = wgsl::file!("gemm");
/// The rows of C that one workgroup of [`SHADER`] computes.
const SHADER_HEIGHT: u64 = 128;
const COOPERATIVE: wgsl::File = wgsl::file!("gemm_cooperative");

fn plain(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (n, sums) = (case.n(), sums_of(case.element()));
    let (is_gpu, is_hip) = (plan.device().kind.is_gpu(), plan.device().id.api == Api::Hip);
    // AMD's compiler spills over 16 steps, and over one stage.
    let steps = plan.constant("STEPS", if is_gpu && !is_hip { 16 } else { 4 });
    let stages = plan.constant("STAGES", if is_hip { 2 } else { 1 });
    // An invocation's sums take as many registers in any type.
    let (across, depth) = (8 / sums.bytes(), plan.constant("DEPTH", 16));
    let (piece, lanes) = if n.is_multiple_of(4) { ("vec4<T>", 4) } else { ("T", 1) };
    let shader = SHADER.set("T", case.element()).set("Sum", sums).set("Piece", piece).set("PIECE", lanes);
    let shader = shader.set("ACROSS", across).set("DEPTH", depth).set("STAGES", stages);
    // A CPU's vectors want neighbours to have consecutive columns.
    let shader = shader.set("SHARING", if is_gpu { 2 } else { 1 }).set("STEPS", steps);
    // A slice's loops fetch it, stage it and multiply it. Each loop also counts the test that ends it.
    let pass = Pass::new(shader, (n.div_ceil(depth) + 1) * (depth + depth / 4 + 6) + 40);
    pass.tensors(&TENSORS).count("n", n).dispatch(plan, [n.div_ceil(64 * across), n.div_ceil(SHADER_HEIGHT)])
}

fn on_matrix_units(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (pass, grid) = cooperative::product(plan, &[COOPERATIVE], [case.n(); 3], false)?;
    pass.tensors(&TENSORS).dispatch(plan, grid)
}

pub fn variants() -> [Variant; 2] {
    [
        Variant::wgsl(&[SHADER], plain).tuning(&[("DEPTH", &[16, 32]), ("STAGES", &[1, 2]), ("STEPS", &[4, 16])]),
        Variant::wgsl(&[&cooperative::FILES[..], &[cooperative::PRODUCT, COOPERATIVE]].concat(), on_matrix_units)
            .named(cooperative::NAME)
            .taking(is_f16)
            .tuning(cooperative::PRODUCT_TUNING),
    ]
}

//! The portable variants of `gemm`: one on the FMA units, and one with cooperative matrices.

use super::problem::{TENSORS, sums_of};
use crate::catalog::common::*;

const SHADER: wgsl::File = wgsl::file!("gemm");
/// The rows of C that one workgroup of [`SHADER`] computes.
const SHADER_HEIGHT: u64 = 128;
const COOPERATIVE: wgsl::File = wgsl::file!("gemm_cooperative");

fn plain(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (n, sums) = (case.n(), sums_of(case.element()));
    // An invocation's sums take as many registers in any type.
    let (width, depth, stages) = (512 / sums.bytes(), plan.constant("DEPTH", 16), plan.constant("STAGES", 1));
    if depth * width < 4 * 256 {
        return Err(Error::Unsupported(format!("256 invocations cannot share out a slice {depth} deep")));
    }
    let shader =
        SHADER.set("T", case.element()).set("Sum", sums).set("WIDTH", width).set("DEPTH", depth).set("STAGES", stages);
    // A slice takes a loop over its depth, two loops that copy it, the tests that end the three, and its own pass.
    let pass = Pass::new(shader, (n.div_ceil(depth) + 1) * (depth + depth / 4 + 4));
    pass.tensors(&TENSORS).count("n", n).dispatch(plan, [n.div_ceil(width), n.div_ceil(SHADER_HEIGHT)])
}

fn on_matrix_units(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (pass, grid) = cooperative::product(plan, &[COOPERATIVE], [case.n(); 3], false)?;
    pass.tensors(&TENSORS).dispatch(plan, grid)
}

pub fn variants() -> [Variant; 2] {
    [
        Variant::wgsl(&[SHADER], plain).tuning(&[("DEPTH", &[8, 16, 32]), ("STAGES", &[1, 2])]),
        Variant::wgsl(&[&cooperative::FILES[..], &[cooperative::PRODUCT, COOPERATIVE]].concat(), on_matrix_units)
            .named(cooperative::NAME)
            .taking(is_f16)
            .tuning(cooperative::PRODUCT_TUNING),
    ]
}

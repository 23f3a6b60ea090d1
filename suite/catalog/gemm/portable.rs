//! The portable variants of `gemm`: one on the FMA units, and two with cooperative matrices.

use super::problem::{TENSORS, sums_of};
use crate::catalog::common::*;

const SHADER: wgsl::File = wgsl::file!("gemm");
/// The rows of C that one workgroup of [`SHADER`] computes.
const SHADER_HEIGHT: u64 = 128;
const COOPERATIVE: wgsl::File = wgsl::file!("gemm_cooperative");
const PIPELINED: wgsl::File = wgsl::file!("gemm_pipelined");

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

fn by_hand(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    // NVIDIA's Vulkan driver loses a fifth with the deeper slice, and its other compilers gain as much.
    let is_translated = matches!(plan.device().id.api, Api::Cuda | Api::OpenCl);
    let (n, depth) = (case.n(), plan.constant("DEPTH", if is_translated { 64 } else { 32 }));
    let (down, across) = (plan.constant("PARTS_DOWN", 2), plan.constant("PARTS_ACROSS", 2));
    let (side, size) = (wgsl::matrix_side(plan)?, wgsl::workgroup_of_subgroups(plan, down * across));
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

fn pipelined(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (pass, grid) = cooperative::product(plan, &[PIPELINED], [case.n(); 3], false)?;
    pass.tensors(&TENSORS).dispatch(plan, grid)
}

pub fn variants() -> [Variant; 3] {
    [
        Variant::wgsl(&[SHADER], plain).tuning(&[("DEPTH", &[8, 16, 32]), ("STAGES", &[1, 2])]),
        Variant::wgsl(&[COOPERATIVE], by_hand).named(cooperative::NAME).taking(is_f16).tuning(&[
            ("DEPTH", &[16, 32, 64]),
            ("PARTS_ACROSS", &[2, 4]),
            ("WG", &[128, 256, 512]),
        ]),
        Variant::wgsl(&[&cooperative::FILES[..], &[cooperative::PRODUCT, PIPELINED]].concat(), pipelined)
            .named("wgsl-pipelined")
            .taking(is_f16)
            .tuning(cooperative::PRODUCT_TUNING),
    ]
}

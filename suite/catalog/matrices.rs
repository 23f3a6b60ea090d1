//! What the portable variants on matrix units share: the shape of their cooperative matrices.

use crossflop_backends::{Kind, Shader};

use super::{PlanBuilder, wgsl};

/// A device with no such matrices gets the shaders' own, and its backend gives the reason to skip.
pub(super) fn side(plan: &dyn PlanBuilder) -> u64 {
    plan.constant("SIDE", plan.device().matrix_side.unwrap_or(16).into())
}

/// A workgroup with this many subgroups of the usual size. The shaders are right at any other.
pub(super) fn workgroup_size(plan: &dyn PlanBuilder, subgroups: u64) -> u64 {
    plan.constant("WG", subgroups * if plan.device().kind == Kind::Emulated { 8 } else { 32 })
}

/// Sets `SIDE`, and the types `Left`, `Right` and `Sums`.
pub(super) fn shader((path, source): wgsl::File, plan: &dyn PlanBuilder) -> Shader {
    let side = side(plan);
    let types = [("Left", "f16, A"), ("Right", "f16, B"), ("Sums", "f32, C")];
    types.into_iter().fold(Shader::new(path, source).set("SIDE", side), |shader, (name, parameters)| {
        shader.set(name, format!("coop_mat{side}x{side}<{parameters}>"))
    })
}

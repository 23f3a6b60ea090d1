//! The shape of the cooperative matrices through which the portable variants use matrix units.

use crossflop_backends::{Kind, Shader};

use super::wgsl::File;
use crate::benchmark::PlanBuilder;

/// The side of a matrix. A device that has none gets the shaders' default, and its backend then skips the row.
pub fn side(plan: &dyn PlanBuilder) -> u64 {
    plan.constant("SIDE", plan.device().matrix_side.unwrap_or(16).into())
}

/// A workgroup with this many subgroups of the usual size. The shaders are right with subgroups of any other size.
pub fn workgroup_size(plan: &dyn PlanBuilder, subgroups: u64) -> u64 {
    plan.constant("WG", subgroups * if plan.device().kind == Kind::Emulated { 8 } else { 32 })
}

/// Sets `SIDE`, and the types `Left`, `Right` and `Sums`.
pub fn shader(file: File, plan: &dyn PlanBuilder) -> Shader {
    let side = side(plan);
    let types = [("Left", "f16, A"), ("Right", "f16, B"), ("Sums", "f32, C")];
    types.into_iter().fold(file.set("SIDE", side), |shader, (name, parameters)| {
        shader.set(name, format!("coop_mat{side}x{side}<{parameters}>"))
    })
}

//! The variant `wgsl`.

use super::shape::Shape;
use crate::catalog::{common::*, ml::portable};

const SHADER: wgsl::File = wgsl::file!("rmsnorm");

fn step(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let Shape { n, length, element } = Shape::of(case);
    let (size, vectors) = (wgsl::workgroup_size(plan), length.div_ceil(portable::LANES));
    let team = vectors.div_ceil(2).next_power_of_two().min(size);
    let shader = portable::shader(SHADER, element, length, length);
    Pass::new(shader.set("WG", size).set("TEAM", team), 2 * vectors.div_ceil(team) + 16)
        .tensors(&["out", "x", "gain"])
        .count("n·length", n * length)
        .count("n", n)
        .count("row_length", length)
        .dispatch(plan, wgsl::grid(n.div_ceil(size / team)))
}

pub fn variant() -> Variant {
    portable::variant(&[SHADER], step).tuning(&[wgsl::ANY_WORKGROUP])
}

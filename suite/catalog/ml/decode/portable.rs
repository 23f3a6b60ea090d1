//! The variant `wgsl`.

use super::shape::Shape;
use crate::catalog::{common::*, ml::portable};

const SHADER: wgsl::File = wgsl::file!("decode");
const WORKGROUP: u64 = 128;
/// The queries of a workgroup.
const QUERIES: u64 = 4;
/// The keys that a team takes in one step.
const KEYS: u64 = 8;
/// The size of the shader's `Part`.
const PART_WORDS: u64 = 12;
/// The cache is split for this many workgroups, as far as each then has a number of steps in this range.
const WORKGROUPS: u64 = 2048;
const STEPS: [u64; 2] = [4, 256];

fn steps(case: &Case, plan: &mut dyn PlanBuilder) -> Result<[Step; 2]> {
    let shape @ Shape { batch, heads, kv_heads, n, width, element } = Shape::of(case);
    let team = width.div_ceil(portable::LANES).next_power_of_two().max(KEYS);
    let (step_keys, unsplit) = (KEYS * WORKGROUP / team, batch * kv_heads * shape.group().div_ceil(QUERIES));
    let steps = n.div_ceil(step_keys * WORKGROUPS.div_ceil(unsplit)).clamp(STEPS[0], STEPS[1]);
    let splits = n.div_ceil(steps * step_keys);
    let parts = (batch * heads * team).saturating_mul(splits);
    plan.scratch("parts", Element::F32, parts.saturating_mul(PART_WORDS))?;

    let sizes = wgsl::words(&[batch * kv_heads, shape.group(), n, width, splits, steps * step_keys]);
    let pass = |entry, loop_iterations| {
        Pass::new(portable::shader(SHADER, element, width, width).set("TEAM", team), loop_iterations)
            .entry(entry)
            .tensors(&["out", "q", "k", "v", "parts"])
            .uniform("sizes", sizes.clone())
            .count("batch·kv_heads·n·width", batch * kv_heads * n * width)
            .count("batch·heads·width", batch * heads * width)
            .count("the splits' parts", parts)
    };
    Ok([
        pass("attend", steps * (3 * KEYS + team + 5) + 48).dispatch(plan, wgsl::grid(unsplit * splits))?,
        pass("combine", splits * team / WORKGROUP + 8).dispatch(plan, wgsl::grid(batch * heads))?,
    ])
}

pub fn variant() -> Variant {
    portable::variant(SHADER, steps)
}

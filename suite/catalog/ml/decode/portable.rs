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
/// The least and the most steps of a workgroup.
const STEPS: [u64; 2] = [4, 256];
/// Every card whose copies can be asynchronous has this much workgroup memory, and that is enough for two stages.
const STAGING_BYTES: u32 = 99 << 10;
const MOST_COMBINERS: u32 = 512;

/// The steps of a workgroup, if the cache has so many `streams` of `length` steps that workgroups can take apart.
fn steps_of_a_split(streams: u64, length: u64, is_staged: bool) -> u64 {
    /// This many workgroups fill any GPU several times over.
    const WORKGROUPS: u64 = 2048;
    /// So many staged workgroups fit on a Hopper card at once, and each takes so many steps' time to start and to end.
    const RESIDENTS: u64 = 2 * 132;
    const OVERHEAD: u64 = 2;
    if !is_staged {
        return length.div_ceil(WORKGROUPS.div_ceil(streams)).clamp(STEPS[0], STEPS[1]);
    }
    let time = |&steps: &u64| streams.saturating_mul(length.div_ceil(steps)).div_ceil(RESIDENTS) * (steps + OVERHEAD);
    (STEPS[0]..=STEPS[1]).min_by_key(time).expect("the range is not empty")
}

fn steps(case: &Case, plan: &mut dyn PlanBuilder) -> Result<[Step; 2]> {
    let shape @ Shape { batch, heads, kv_heads, n, width, element } = Shape::of(case);
    let team = width.div_ceil(portable::LANES).next_power_of_two().max(KEYS);
    let device = plan.device();
    let is_staged = device.id.api == Api::Cuda
        && device.limits.workgroup_bytes >= STAGING_BYTES
        && width.is_multiple_of(portable::LANES);
    let (step_keys, unsplit) = (KEYS * WORKGROUP / team, batch * kv_heads * shape.group().div_ceil(QUERIES));
    let steps = steps_of_a_split(unsplit, n.div_ceil(step_keys), is_staged);
    let splits = n.div_ceil(steps * step_keys);
    let combiners = (splits * team).next_power_of_two().min(device.limits.workgroup_size.min(MOST_COMBINERS).into());
    let parts = (batch * heads * team).saturating_mul(splits);
    plan.scratch("parts", Element::F32, parts.saturating_mul(PART_WORDS))?;

    let sizes = wgsl::words(&[batch * kv_heads, shape.group(), n, width, splits, steps * step_keys]);
    let shader = portable::shader(SHADER, element, width, width).set("TEAM", team).set("IS_STAGED", is_staged);
    let pass = |entry, shader, loop_iterations| {
        Pass::new(shader, loop_iterations)
            .entry(entry)
            .tensors(&["out", "q", "k", "v", "parts"])
            .uniform("sizes", sizes.clone())
            .count("batch·kv_heads·n·width", batch * kv_heads * n * width)
            .count("batch·heads·width", batch * heads * width)
            .count("the splits' parts", parts)
    };
    let attend = pass("attend", shader.clone(), steps * (4 * KEYS + team + 6) + 48);
    let combine = pass("combine", shader.set("COMBINERS", combiners), splits * team / combiners + 12);
    Ok([attend.dispatch(plan, wgsl::grid(unsplit * splits))?, combine.dispatch(plan, wgsl::grid(batch * heads))?])
}

pub fn variant() -> Variant {
    portable::variant(&[SHADER], steps)
}

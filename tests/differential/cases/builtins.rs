//! The built-in values that place an invocation in a grid whose sides all differ.

use crate::{
    case::{Case, Data, Program, words},
    numbers::Number,
};

const SIZE: [usize; 3] = [4, 3, 2];
const GRID: [usize; 3] = [2, 5, 3];
const NAMES: [&str; 5] =
    ["local_invocation_id", "workgroup_id", "global_invocation_id", "num_workgroups", "local_invocation_index"];

const COMMON: &str = "
    @group(0) @binding(0) var<storage, read_write> found: array<array<vec3u, 5>>;
    fn report(local: vec3u, group: vec3u, global: vec3u, groups: vec3u, index: u32) {
        found[global.x + 8 * (global.y + 15 * global.z)] = array(local, group, global, groups, vec3(index));
    }
    @compute @workgroup_size(4, 3, 2)";

const AS_PARAMETERS: &str = "
    fn main(@builtin(num_workgroups) groups: vec3u, @builtin(local_invocation_index) index: u32,
            @builtin(workgroup_id) group: vec3u, @builtin(global_invocation_id) global: vec3u,
            @builtin(local_invocation_id) local: vec3u) {
        report(local, group, global, groups, index);
    }";

const IN_STRUCTS: &str = "
    fn main(near: Near, @builtin(workgroup_id) group: vec3u, far: Far) { pass_on(near, group, far); }
    struct Near { @builtin(local_invocation_id) local: vec3u, @builtin(local_invocation_index) index: u32 }
    struct Far { @builtin(num_workgroups) groups: vec3u, @builtin(global_invocation_id) global: vec3u }
    fn pass_on(near: Near, group: vec3u, far: Far) { report(near.local, group, far.global, far.groups, near.index); }";

fn case(name: &str, entry: &str) -> Case {
    let sides = [0, 1, 2].map(|axis| SIZE[axis] * GRID[axis]);
    let data = vec![("found", Data::Poisoned(sides.iter().product::<usize>() * NAMES.len() * 16))];
    let program = Program::new(name, &format!("{COMMON}{entry}"), data);
    Case::new(Program { workgroups: GRID.map(|side| side as u32), ..program }, move |outputs, verdict| {
        for (at, found) in words(&outputs["found"]).chunks(NAMES.len() * 4).enumerate() {
            let global = [at % sides[0], at / sides[0] % sides[1], at / sides[0] / sides[1]];
            let local = [0, 1, 2].map(|axis| global[axis] % SIZE[axis]);
            let group = [0, 1, 2].map(|axis| global[axis] / SIZE[axis]);
            let index = local[0] + SIZE[0] * (local[1] + SIZE[1] * local[2]);
            for ((name, wanted), found) in
                NAMES.iter().zip([local, group, global, GRID, [index; 3]]).zip(found.chunks(4))
            {
                for (want, &found) in wanted.into_iter().zip(found) {
                    verdict.compare(name, global, (want as i128).into(), Number::Int(found.into()));
                }
            }
        }
    })
}

pub fn cases() -> Vec<Case> {
    vec![
        case("built_in_values_arrive_as_parameters", AS_PARAMETERS),
        case("built_in_values_arrive_in_structs", IN_STRUCTS),
    ]
}

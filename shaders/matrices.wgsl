// The types of cooperative matrices, and a subgroup's way to their elements.
//
// A workgroup's work is cut into parts, and a subgroup keeps one part in its registers. Where there are fewer subgroups
// than parts, the workgroup starts again for the rest, so any size of subgroup will do. A subgroup that is left over
// repeats another's part, and does not store it.

enable f16;
enable wgpu_cooperative_matrix;

// The side of the three types below.
const SIDE: u32 = 16;
alias Left = coop_mat16x16<f16, A>;
alias Right = coop_mat16x16<f16, B>;
alias Sums = coop_mat16x16<f32, C>;
const AREA = SIDE * SIDE;

const WG: u32 = 256;
const PARTS: u32 = 8;
// The spare numbers after each row in workgroup memory, which keep the rows of a matrix out of each other's banks.
const SPARE: u32 = 8;

struct Ids {
    @builtin(local_invocation_index) t: u32,
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_size) lanes: u32,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(num_subgroups) subgroups: u32,
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
}

// One matrix of each part, on its way to the output.
var<workgroup> finished: array<f32, PARTS * AREA>;

// A matrix can only be stored whole and in f32, so any other store goes through `finished`.
fn finish(part: u32, sums: Sums) {
    workgroupBarrier();
    if part < PARTS {
        coopStoreT(sums, &finished[part * AREA], SIDE);
    }
    workgroupBarrier();
}

fn four_finished(at: u32) -> vec4<f32> {
    return vec4(finished[at], finished[at + 1], finished[at + 2], finished[at + 3]);
}

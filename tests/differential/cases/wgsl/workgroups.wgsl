// Workgroup memory starts at zero in every workgroup, and barriers pass values between invocations.

struct Mixed { flag: bool, at: vec3f, turn: mat2x2f, count: atomic<u32>, rows: array<array<i32, 3>, 2> }
struct Choice { rounds: i32, at: vec3i }

const WIDTH = 70u;
var<workgroup> tile: array<i32, 301>;
var<workgroup> mixed: array<Mixed, 2>;
var<workgroup> single: u32;
var<workgroup> choice: Choice;
var<workgroup> pair: array<i32, 2>;
var<workgroup> go: bool;
var<workgroup> tally: atomic<i32>;
@group(1) @binding(0) var<storage, read_write> dirt: atomic<u32>;
@group(1) @binding(1) var<storage, read_write> mail: array<i32>;

fn sum_over_workgroup(t: u32, value: i32) -> i32 {
    tile[t] = value;
    for (var reach = 64u; reach > 0; reach /= 2) {
        workgroupBarrier();
        if t < reach && t + reach < WIDTH { tile[t] += tile[t + reach]; }
    }
    return workgroupUniformLoad(&tile[0]);
}

@compute @workgroup_size(7, 5, 2)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
    let it = &mixed[t % 2];
    var found = single | u32(it.flag) | u32(it.at.z) | u32(it.turn[1].y) | atomicLoad(&it.count) | u32(it.rows[1][2]);
    for (var i = t; i < 301; i += WIDTH) { found |= u32(tile[i]); }
    atomicOr(&dirt, found);
    workgroupBarrier();
    for (var i = t; i < 301; i += WIDTH) { tile[i] = -1; }
    if t < 2 {
        it.flag = true; it.at.z = 1; it.turn[1].y = 1; it.rows[1][2] = 1;
        atomicStore(&it.count, 1);
    }
    if t == 69 { single = 1; choice = Choice(n(3), vec3(4, 5, 6)); pair = array(7, 8); go = true; }
    workgroupBarrier();

    let chosen = workgroupUniformLoad(&choice);
    // The load is also a barrier for the stores that follow it.
    if t == 0 { choice.rounds = 0; }
    let both = workgroupUniformLoad(&pair);
    var total = 0;
    if workgroupUniformLoad(&go) {
        for (var round = 0; round < chosen.rounds; round++) { total += sum_over_workgroup(t, i32(t) + round); }
    }
    atomicAdd(&tally, 2);
    let tallied = workgroupUniformLoad(&tally);

    let base = group.x * WIDTH;
    mail[base + t] = i32(t) * 3;
    storageBarrier();
    let received = mail[base + WIDTH - 1 - t];
    textureBarrier();
    if t == 1 && group.x == 2 {
        check(vec4(chosen.at, chosen.rounds)) == 4, 5, 6, 3;
        check(vec2(both[0], both[1])) == 7, 8;
        check(vec3(total, tallied, received)) == 7455, 140, 204;
        check(atomicLoad(&dirt)) == 0;
    }
}

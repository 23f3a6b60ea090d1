// What an invocation holds is still its own after a barrier, wherever and however it is held.

struct Mixed { flag: bool, at: vec3f, count: i32, turn: mat2x3f }

const WIDTH = 48;
const SQUARES = array(0, 1, 4, 9, 16, 25, 36);
var<private> large: array<i32, 100>;
var<private> step: i32;
var<workgroup> mail: array<i32, WIDTH>;
var<workgroup> sums: array<atomic<i32>, 5>;

// Gives the value of the next invocation.
fn pass_on(t: i32, value: i32) -> i32 {
    workgroupBarrier();
    mail[t] = value;
    step++;
    workgroupBarrier();
    return mail[(t + 1) % WIDTH];
}

// `seen` is the step at the call, and stays so.
fn swap(t: i32, seen: i32, held: ptr<function, array<i32, 80>>) -> Mixed {
    var own: array<i32, 70>;
    own[t] = seen;
    held[t] = pass_on(t, held[t]);
    return Mixed(t % 2 == 1, vec3(0, 0, f32(own[t])), seen, mat2x3f(0, 0, 0, 0, 0, f32(t)));
}

// No barrier is in it, and its array is indexed by a variable.
fn scrambled(t: i32) -> i32 {
    var cells: array<i32, 9>;
    for (var k = 0; k < n(9); k++) { cells[(k + t) % 9] = k * t; }
    return cells[n(4)] + SQUARES[t % 7];
}

@compute @workgroup_size(WIDTH) fn main(@builtin(local_invocation_index) index: u32) {
    let t = i32(index);
    large[2 * t] = t;
    var held: array<i32, 80>;
    held[t] = t * t;
    let before = held;
    var small = array(t, 2 * t, 3 * t);
    for (var round = 0; round < n(3); round++) {
        var fresh: i32;
        let mixed = swap(t, step, &held);
        fresh += mixed.count;
        small[(t + round) % 3] += pass_on(t, fresh + i32(mixed.at.z));
        atomicAdd(&sums[0], select(0, i32(mixed.turn[1].z), mixed.flag));
    }
    atomicAdd(&sums[1], t * (held[t] - before[t]));
    atomicAdd(&sums[2], small[0] + 2 * small[1] + t * small[2]);
    atomicAdd(&sums[3], large[2 * t] * step + large[2 * t + 1]);
    atomicAdd(&sums[4], t * scrambled(t));
    workgroupBarrier();
    if t == 0 {
        check(vec4(atomicLoad(&sums[0]), atomicLoad(&sums[1]), atomicLoad(&sums[2]), atomicLoad(&sums[3]))) == 1728, -106920, 117760, 6768;
        check(atomicLoad(&sums[4])) == 157832;
    }
}

// Turns each of n pairs (x, y) `iterations` times: x += e·y, then y -= e·x.
//
// A pair of floats circles the origin, so it neither grows nor dies out, and integers wrap. Each
// turn changes it. An invocation keeps many pairs going, to hide the latency of an FMA, and does
// many turns between branches.

alias T = f32;
// `fma` takes no integers. If T is one, F is any float, which only keeps the shader valid.
const IS_INTEGER = false;
alias F = T;
// What holds four of T from turn to turn. For f16 it is `vec2<u32>`, or else NVIDIA's compilers take the
// lanes apart at the end of each pass, and put them together again.
alias Held = vec4<T>;
const WG: u32 = 256;
// An invocation has so many fours of pairs, and at least 2.
const FOURS: u32 = 2;
// 1, 16, 32 or 64.
const UNROLL: u32 = 32;

@group(0) @binding(0) var<storage, read_write> x_out: array<T>;
@group(0) @binding(1) var<storage, read_write> y_out: array<T>;
@group(0) @binding(2) var<storage, read> x: array<T>;
@group(0) @binding(3) var<storage, read> y: array<T>;
// Both lanes are alike, since repeating an f16 is not free in every instruction. Nor is negating an integer.
@group(0) @binding(4) var<uniform> e: vec2<T>;
@group(0) @binding(5) var<uniform> minus_e: vec2<T>;
@group(0) @binding(6) var<uniform> iterations: u32;
@group(0) @binding(7) var<uniform> n: u32;

struct Four {
    x: Held,
    y: Held,
}

alias Pairs = array<Four, FOURS>;

fn multiply_add(a: vec4<T>, b: vec4<T>, c: vec4<T>) -> vec4<T> {
    if IS_INTEGER {
        return a * b + c;
    }
    return vec4<T>(fma(vec4<F>(a), vec4<F>(b), vec4<F>(c)));
}

fn turned_x(p: Four) -> Held {
    return bitcast<Held>(multiply_add(bitcast<vec4<T>>(p.y), e.xyxy, bitcast<vec4<T>>(p.x)));
}

fn turned_y(p: Four) -> Held {
    var back = -e;
    if IS_INTEGER {
        back = minus_e;
    }
    return bitcast<Held>(multiply_add(bitcast<vec4<T>>(p.x), back.xyxy, bitcast<vec4<T>>(p.y)));
}

fn turn(p: ptr<function, Pairs>) {
    for (var k = 0u; k < FOURS; k++) {
        p[k].x = turned_x(p[k]);
    }
    for (var k = 0u; k < FOURS; k++) {
        p[k].y = turned_y(p[k]);
    }
}

fn turn_four(p: Four) -> Four {
    let turned = turned_x(p);
    return Four(turned, turned_y(Four(turned, p.y)));
}

fn turn_four4(p: Four) -> Four {
    return turn_four(turn_four(turn_four(turn_four(p))));
}

fn turn8(p: ptr<function, Pairs>) {
    // One four after the other, so that a CPU's 16 registers hold all that it is working on.
    if FOURS == 2 {
        p[0] = turn_four4(turn_four4(p[0]));
        p[1] = turn_four4(turn_four4(p[1]));
    } else {
        turn(p); turn(p); turn(p); turn(p); turn(p); turn(p); turn(p); turn(p);
    }
}

fn turn16(p: ptr<function, Pairs>) {
    turn8(p);
    turn8(p);
}

// A pair past the end repeats the last one, and is not stored.
fn load(at: vec4<u32>) -> Four {
    let i = min(at, vec4(n - 1));
    let xs = vec4(x[i.x], x[i.y], x[i.z], x[i.w]);
    let ys = vec4(y[i.x], y[i.y], y[i.z], y[i.w]);
    return Four(bitcast<Held>(xs), bitcast<Held>(ys));
}

fn store_one(i: u32, new_x: T, new_y: T) {
    if i < n {
        x_out[i] = new_x;
        y_out[i] = new_y;
    }
}

fn store(at: vec4<u32>, p: Four) {
    let xs = bitcast<vec4<T>>(p.x);
    let ys = bitcast<vec4<T>>(p.y);
    store_one(at.x, xs.x, ys.x);
    store_one(at.y, xs.y, ys.y);
    store_one(at.z, xs.z, ys.z);
    store_one(at.w, xs.w, ys.w);
}

@compute @workgroup_size(WG)
fn main(
    @builtin(local_invocation_index) t: u32,
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
) {
    let first = (group.y * groups.x + group.x) * 4 * FOURS * WG + t + vec4(0u, 1u, 2u, 3u) * WG;
    var p: Pairs;
    for (var k = 0u; k < FOURS; k++) {
        p[k] = load(first + 4 * k * WG);
    }
    var left = iterations;
    for (; UNROLL > 1 && left >= UNROLL; left -= UNROLL) {
        turn16(&p);
        if UNROLL >= 32 {
            turn16(&p);
        }
        if UNROLL == 64 {
            turn16(&p);
            turn16(&p);
        }
    }
    for (; left > 0; left--) {
        turn(&p);
    }
    for (var k = 0u; k < FOURS; k++) {
        store(first + 4 * k * WG, p[k]);
    }
}

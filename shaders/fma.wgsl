// Turns each of n pairs (x, y) `iterations` times: x += e·y, then y -= e·x.
//
// A pair of floats circles the origin, so it neither grows nor dies out, and integers wrap. Each
// turn changes it. An invocation keeps eight pairs going, to hide the latency of an FMA, and does
// many turns between branches.

alias T = f32;
// `fma` takes no integers. If T is one, F is any float, which only keeps the shader valid.
const IS_INTEGER = false;
alias F = T;
const WG: u32 = 256;
// 1, 16, 32 or 64.
const UNROLL: u32 = 32;

@group(0) @binding(0) var<storage, read_write> x_out: array<T>;
@group(0) @binding(1) var<storage, read_write> y_out: array<T>;
@group(0) @binding(2) var<storage, read> x: array<T>;
@group(0) @binding(3) var<storage, read> y: array<T>;
// Both lanes are alike. Negating an integer, or repeating an f16, is not free in every instruction.
@group(0) @binding(4) var<uniform> e: vec2<T>;
@group(0) @binding(5) var<uniform> minus_e: vec2<T>;
@group(0) @binding(6) var<uniform> iterations: u32;
@group(0) @binding(7) var<uniform> n: u32;

struct Four {
    x: vec4<T>,
    y: vec4<T>,
}

struct Eight {
    low: Four,
    high: Four,
}

fn multiply_add(a: vec4<T>, b: vec4<T>, c: vec4<T>) -> vec4<T> {
    if IS_INTEGER {
        return a * b + c;
    }
    return vec4<T>(fma(vec4<F>(a), vec4<F>(b), vec4<F>(c)));
}

fn turn_four(p: Four) -> Four {
    let turned = multiply_add(p.y, e.xyxy, p.x);
    return Four(turned, multiply_add(turned, minus_e.xyxy, p.y));
}

fn turn(p: Eight) -> Eight {
    return Eight(turn_four(p.low), turn_four(p.high));
}

fn turn_four4(p: Four) -> Four {
    return turn_four(turn_four(turn_four(turn_four(p))));
}

// One half after the other, so that a CPU's 16 registers hold all that it is working on.
fn turn8(p: Eight) -> Eight {
    return Eight(turn_four4(turn_four4(p.low)), turn_four4(turn_four4(p.high)));
}

fn turn16(p: Eight) -> Eight {
    return turn8(turn8(p));
}

// A pair past the end repeats the last one, and is not stored.
fn load(at: vec4<u32>) -> Four {
    let i = min(at, vec4(n - 1));
    return Four(vec4(x[i.x], x[i.y], x[i.z], x[i.w]), vec4(y[i.x], y[i.y], y[i.z], y[i.w]));
}

fn store_one(i: u32, new_x: T, new_y: T) {
    if i < n {
        x_out[i] = new_x;
        y_out[i] = new_y;
    }
}

fn store(at: vec4<u32>, p: Four) {
    store_one(at.x, p.x.x, p.y.x);
    store_one(at.y, p.x.y, p.y.y);
    store_one(at.z, p.x.z, p.y.z);
    store_one(at.w, p.x.w, p.y.w);
}

@compute @workgroup_size(WG)
fn main(
    @builtin(local_invocation_index) t: u32,
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
) {
    let low = (group.y * groups.x + group.x) * 8 * WG + t + vec4(0u, 1u, 2u, 3u) * WG;
    let high = low + 4 * WG;
    var p = Eight(load(low), load(high));
    var left = iterations;
    for (; UNROLL > 1 && left >= UNROLL; left -= UNROLL) {
        p = turn16(p);
        if UNROLL >= 32 {
            p = turn16(p);
        }
        if UNROLL == 64 {
            p = turn16(turn16(p));
        }
    }
    for (; left > 0; left--) {
        p = turn(p);
    }
    store(low, p.low);
    store(high, p.high);
}

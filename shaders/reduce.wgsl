// Each workgroup sums its share of the n terms of a into one element of out.
// A second dispatch, of one workgroup, adds those up.
//
// A workgroup takes every so-manyth tile, and an invocation has four vectors of a tile in flight.

alias T = f32;
alias V = vec4<f32>;
const LANES: u32 = 4;
const WG: u32 = 256;
const TILE = 4 * WG;

@group(0) @binding(0) var<storage, read_write> out: array<T>;
@group(0) @binding(1) var<storage, read> a: array<V>;
@group(0) @binding(2) var<uniform> n: u32;

var<workgroup> sums: array<T, WG>;

fn term(i: u32) -> V {
    return a[i];
}

@compute @workgroup_size(WG)
fn main(
    @builtin(local_invocation_index) t: u32,
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
) {
    let whole = n / LANES;
    var lanes = V();
    var i = group.x * TILE + t;
    for (; i + 3 * WG < whole; i += groups.x * TILE) {
        lanes += (term(i) + term(i + WG)) + (term(i + 2 * WG) + term(i + 3 * WG));
    }
    // The array ends in this tile, or before it.
    for (; i < whole; i += WG) {
        lanes += term(i);
    }
    var sum = dot(lanes, V(1));
    if group.x == 0 && t < n % LANES {
        sum += a[whole][t];
    }

    sums[t] = sum;
    for (var width = WG / 2; width > 0; width /= 2) {
        workgroupBarrier();
        if t < width {
            sums[t] += sums[t + width];
        }
    }
    if t == 0 {
        out[group.x] = sums[0];
    }
}

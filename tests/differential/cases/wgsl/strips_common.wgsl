// What the shaders about strips share. Each has a function `loops`, which begins with a barrier.
//
// Word i of `given`, `table`, `quads` and `padded` is the same.

struct Record { tag: u32, pair: vec2u }

@group(0) @binding(0) var<storage> given: array<u32>;
@group(0) @binding(1) var<storage, read_write> out: array<u32>;
// This is N, where no compiler can see it. Each loop that may take no pass doubles the time that PoCL takes to compile.
@group(0) @binding(2) var<uniform> n: u32;
const N = 12u;

var<workgroup> table: array<u32, 1024>;
var<workgroup> quads: array<vec4u, 64>;
var<workgroup> padded: array<array<u32, 17>, 16>;
var<workgroup> records: array<Record, 32>;
var<private> invocation: u32;

// The invocation's result for one of the loops.
fn keep(nth: u32, result: u32) {
    out[64 * nth + invocation] = result;
}

@compute @workgroup_size(16, 4)
fn main(@builtin(local_invocation_index) t: u32, @builtin(local_invocation_id) id: vec3u) {
    invocation = t + n - N;
    for (var at = t; at < 1024; at += 64) { table[at] = given[at]; }
    for (var at = t; at < 272; at += 64) { padded[at / 17][at % 17] = given[at]; }
    quads[t] = vec4(given[4 * t], given[4 * t + 1], given[4 * t + 2], given[4 * t + 3]);
    if t < 32 { records[t] = Record(given[t], vec2(t, given[t + 32])); }
    loops(t, id.x, id.y);
}

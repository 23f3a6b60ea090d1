// Batcher's bitonic sort of a power of two of keys. Round r merges runs of 2^(r+1) keys in r + 1
// steps, each of which orders pairs that are half as far apart as in the step before.

struct Params {
    pairs: u32,
    // Counted over all rounds.
    step: u32,
}

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> keys: array<u32>;
@group(0) @binding(2) var<storage, read_write> misplaced: atomic<u32>;

@compute @workgroup_size(256)
fn sort(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= params.pairs {
        return;
    }
    var steps = 1u;
    var done = params.step;
    for (; done >= steps; steps++) {
        done -= steps;
    }
    let distance = 1u << (steps - 1 - done);
    let low = 2 * id.x - (id.x & (distance - 1));
    let pair = vec2(keys[low], keys[low + distance]);
    let ascends = (low & (1u << steps)) == 0;
    if (pair.x > pair.y) == ascends {
        keys[low] = pair.y;
        keys[low + distance] = pair.x;
    }
}

// The keys were a permutation, so each now has to equal its index.
@compute @workgroup_size(256)
fn verify(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&keys) && keys[id.x] != id.x {
        atomicAdd(&misplaced, 1u);
    }
}

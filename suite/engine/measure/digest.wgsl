// Adds up a hash of each word and its index, into one sum for each invocation of a workgroup.
//
// The hash is one-to-one, so one changed word always changes its sum. Several leave it the same one time in 2^32.

const WG: u32 = 256;
const ROUNDS: u32 = 64;

@group(0) @binding(0) var<storage, read_write> sums: array<atomic<u32>, WG>;
@group(0) @binding(1) var<storage, read> words: array<u32>;
// How many words are read, and how far apart they are.
@group(0) @binding(2) var<uniform> count: u32;
@group(0) @binding(3) var<uniform> stride: u32;
// Added to each index, so that two arrays with the same words differ.
@group(0) @binding(4) var<uniform> salt: u32;

fn hash(index: u32) -> u32 {
    var mixed = (words[min(index, count - 1) * stride] + (index + salt) * 0x9E3779B9u) * 0x85EBCA6Bu;
    mixed = (mixed ^ (mixed >> 15)) * 0xC2B2AE35u;
    return select(0u, mixed ^ (mixed >> 16), index < count);
}

@compute @workgroup_size(WG)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) t: u32) {
    let first = group.x * ROUNDS * WG + t;
    var sum = 0u;
    for (var round = 0u; round < ROUNDS; round += 4) {
        let at = first + round * WG;
        sum += hash(at) + hash(at + WG) + hash(at + 2 * WG) + hash(at + 3 * WG);
    }
    atomicAdd(&sums[t], sum);
}

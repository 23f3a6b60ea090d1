// Neighbours in a subgroup swap values through workgroup memory, with no workgroup barrier between.

var<workgroup> mail: array<u32, 64>;
var<workgroup> delivered: atomic<u32>;

@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) t: u32) {
    let neighbour = subgroupShuffleXor(t, 1u);
    mail[t] = 3 * t + 1;
    subgroupBarrier();
    atomicAdd(&delivered, u32(neighbour != t && mail[neighbour] == 3 * neighbour + 1));
    workgroupBarrier();
    if t == 0 {
        check(atomicLoad(&delivered)) == 64;
    }
}

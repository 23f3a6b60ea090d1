// 96 invocations add to the same floats. The sums are exact, so their order does not matter.

@group(1) @binding(0) var<storage, read_write> sums: array<atomic<f32>, 2>;

@compute @workgroup_size(96) fn main(@builtin(local_invocation_index) t: u32) {
    atomicAdd(&sums[0], f32(t) * 0.5);
    atomicSub(&sums[n(1)], 0.25);
    storageBarrier();
    if t == 0 {
        check(vec2(atomicLoad(&sums[0]), atomicLoad(&sums[1]))) == 2280, -24;
    }
}

// Buffers that are marked as changing under the shader's feet still read and write as others do.

struct Pair { at: vec3i, tag: i32 }

@group(1) @binding(0) @coherent var<storage, read_write> seen_by_all: array<Pair>;
@group(1) @binding(1) @volatile var<storage, read_write> never_cached: array<Pair>;

@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) t: u32) {
    seen_by_all[t] = Pair(vec3(n(1), 2, 3), i32(t));
    never_cached[t].at = vec3(n(4), 5, 6);
    never_cached[t].at[t] += 10;
    never_cached[t].tag = 7;
    storageBarrier();
    if t == 0 {
        let pair = never_cached[1];
        check(vec4(seen_by_all[1].at, seen_by_all[1].tag)) == 1, 2, 3, 1;
        check(vec4(pair.at, pair.tag)) == 4, 15, 6, 7;
    }
}

// Counts the sums that are not the one before plus their value.

@group(0) @binding(0) var<storage, read> values: array<u32>;
@group(0) @binding(1) var<storage, read> sums: array<u32>;
@group(0) @binding(2) var<storage, read_write> errors: atomic<u32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var before = 0u;
    if id.x > 0 {
        before = sums[id.x - 1];
    }
    if id.x < arrayLength(&values) && sums[id.x] != before + values[id.x] {
        atomicAdd(&errors, 1u);
    }
}

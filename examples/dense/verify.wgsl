// Counts the elements of y that are not what a plain sum gives, within the rounding of f16 and of that sum.

enable f16;

struct Sizes {
    m: u32,
    n: u32,
    k: u32,
}

@group(0) @binding(0) var<uniform> sizes: Sizes;
@group(0) @binding(1) var<storage, read> x: array<f16>;
@group(0) @binding(2) var<storage, read> w: array<f16>;
@group(0) @binding(3) var<storage, read> bias: array<vec4<f32>>;
@group(0) @binding(4) var<storage, read_write> y: array<vec4<f16>>;
@group(0) @binding(5) var<storage, read_write> errors: atomic<u32>;

@compute @workgroup_size(4, 16)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= sizes.n || id.y >= sizes.m {
        return;
    }
    var sum = bias[id.x / 4][id.x % 4];
    for (var k = 0u; k < sizes.k; k++) {
        sum += f32(x[id.y * sizes.k + k]) * f32(w[id.x * sizes.k + k]);
    }
    let expected = max(sum, 0);
    let found = y[id.y * ((sizes.n + 3) / 4) + id.x / 4][id.x % 4];
    if !(abs(f32(found) - expected) <= expected / 1024 + 1e-5 * f32(sizes.k)) {
        atomicAdd(&errors, 1u);
    }
}

// out = a + scalar · b, over n elements. Each invocation takes one 16-byte vector.

alias T = f32;
alias V = vec4<f32>;
const LANES: u32 = 4;
const WG: u32 = 256;

@group(0) @binding(0) var<storage, read_write> out: array<V>;
@group(0) @binding(1) var<storage, read> a: array<V>;
@group(0) @binding(2) var<storage, read> b: array<V>;
@group(0) @binding(3) var<uniform> scalar: T;
@group(0) @binding(4) var<uniform> n: u32;

@compute @workgroup_size(WG)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let i = id.y * groups.x * WG + id.x;
    if i < n / LANES {
        out[i] = a[i] + scalar * b[i];
    } else if i == n / LANES {
        for (var k = 0u; k < n % LANES; k++) {
            out[i][k] = a[i][k] + scalar * b[i][k];
        }
    }
}

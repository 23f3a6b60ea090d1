// A product of 64 × 64 × sizes.k, to which every optimisation of tiles applies. The near misses are edits of it.
enable f16;
enable wgpu_cooperative_matrix;
alias Left = coop_mat16x16<f16, A>;
alias Right = coop_mat16x16<f16, B>;
alias Sums = coop_mat16x16<f32, C>;
struct Sizes { k: u32, some: u32 }
const WG = 128u;
@group(0) @binding(0) var<storage, read_write> out: array<f32>;
@group(0) @binding(1) var<storage, read> a: array<vec4<f16>>;
@group(0) @binding(2) var<storage, read> b: array<vec4<f16>>;
@group(0) @binding(3) var<uniform> sizes: Sizes;
var<workgroup> a_tile: array<f16, 64 * 32>;
var<workgroup> b_tile: array<f16, 32 * 64>;

@compute @workgroup_size(WG)
fn main(@builtin(local_invocation_index) t: u32, @builtin(subgroup_id) subgroup: u32) {
    var s0 = Sums();
    var s1 = Sums();
    var s2 = Sums();
    var s3 = Sums();
    var extra = 0.0;
    // Start.
    for (var near = 0u; near < sizes.k; near += 32u) {
        // Top.
        for (var i = t; i < 512u; i += WG) {
            let x = a[(i / 8u * sizes.k + near) / 4u + i % 8u];
            a_tile[4u * i] = x.x; a_tile[4u * i + 1u] = x.y; a_tile[4u * i + 2u] = x.z; a_tile[4u * i + 3u] = x.w;
        }
        for (var j = t; j < 512u; j += WG) {
            let y = b[near * 16u + j];
            b_tile[4u * j] = y.x; b_tile[4u * j + 1u] = y.y; b_tile[4u * j + 2u] = y.z; b_tile[4u * j + 3u] = y.w;
        }
        // Copied.
        workgroupBarrier();
        // Filled.
        for (var k = 0u; k < 32u; k += 16u) {
            let left = coopLoadT<Left>(&a_tile[subgroup * 512u + k], 32u);
            let first = k * 64u;
            s0 = coopMultiplyAdd(left, coopLoadT<Right>(&b_tile[first], 64u), s0);
            s1 = coopMultiplyAdd(left, coopLoadT<Right>(&b_tile[first + 16u], 64u), s1);
            s2 = coopMultiplyAdd(left, coopLoadT<Right>(&b_tile[first + 32u], 64u), s2);
            s3 = coopMultiplyAdd(left, coopLoadT<Right>(&b_tile[first + 48u], 64u), s3);
        }
        // Multiplied.
        workgroupBarrier();
        // Emptied.
    }
    // End.
    let corner = subgroup * 1024u;
    { let to = &out[corner]; let it = s0; coopStoreT(it, to, 64u); }
    { let to = &out[corner + 16u]; let it = s1; coopStoreT(it, to, 64u); }
    { let to = &out[corner + 32u]; let it = s2; coopStoreT(it, to, 64u); }
    { let to = &out[corner + 48u]; let it = s3; coopStoreT(it, to, 64u); }
    out[4096u + t] = extra;
}

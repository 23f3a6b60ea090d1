// A dense layer on the matrix units: y = relu(x · wᵀ + bias), where x is m × k and w is n × k.
//
// The rows of y, and the bias, are whole vectors of four. The product is written the plain way, with no padding,
// prefetching or wide loads. To see what the translator makes of it:
//
//   crossflop translate dense.wgsl --to cuda --explain

enable f16;
enable wgpu_cooperative_matrix;

// A workgroup's tile of y, and how much of k it takes at a time. Each subgroup has 16 rows of the tile.
const TILE_M = 128u;
const TILE_N = 256u;
const TILE_K = 64u;
// It has to be the device's own, which is 64 on AMD's CDNA.
const SUBGROUP = 32u;
const THREADS = TILE_M / 16 * SUBGROUP;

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

var<workgroup> x_tile: array<f16, TILE_M * TILE_K>;
var<workgroup> w_tile: array<f16, TILE_N * TILE_K>;
var<workgroup> bias_tile: array<vec4<f32>, TILE_N / 4>;
var<workgroup> staged: array<f32, TILE_M * 16>;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(local_invocation_index) thread: u32,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(workgroup_id) block: vec3<u32>,
) {
    let top = block.x * TILE_M;
    let left = block.y * TILE_N;
    let fours = (sizes.n + 3) / 4;
    for (var i = thread; i < TILE_N / 4; i += THREADS) {
        bias_tile[i] = bias[min(left / 4 + i, fours - 1)];
    }
    var sums: array<coop_mat16x16<f32, C>, TILE_N / 16>;

    for (var k0 = 0u; k0 < sizes.k; k0 += TILE_K) {
        for (var i = thread; i < TILE_M * TILE_K; i += THREADS) {
            let row = top + i / TILE_K;
            let k = k0 + i % TILE_K;
            if row < sizes.m && k < sizes.k {
                x_tile[i] = x[row * sizes.k + k];
            } else {
                x_tile[i] = 0;
            }
        }
        for (var i = thread; i < TILE_N * TILE_K; i += THREADS) {
            let row = left + i / TILE_K;
            let k = k0 + i % TILE_K;
            if row < sizes.n && k < sizes.k {
                w_tile[i] = w[row * sizes.k + k];
            } else {
                w_tile[i] = 0;
            }
        }
        workgroupBarrier();

        for (var k = 0u; k < TILE_K; k += 16) {
            let a = coopLoadT<coop_mat16x16<f16, A>>(&x_tile[subgroup * 16 * TILE_K + k], TILE_K);
            for (var j = 0u; j < TILE_N / 16; j++) {
                let b = coopLoad<coop_mat16x16<f16, B>>(&w_tile[j * 16 * TILE_K + k], TILE_K);
                sums[j] = coopMultiplyAdd(a, b, sums[j]);
            }
        }
        workgroupBarrier();
    }

    // An invocation cannot reach into a matrix, so each goes through workgroup memory to get its bias.
    for (var j = 0u; j < TILE_N / 16; j++) {
        coopStoreT(sums[j], &staged[subgroup * 256], 16u);
        workgroupBarrier();
        let four = j * 4 + thread % 4;
        for (var first = 0u; first < TILE_M * 4; first += THREADS) {
            let row = top + (first + thread) / 4;
            let i = 4 * (first + thread);
            let value = vec4(staged[i], staged[i + 1], staged[i + 2], staged[i + 3]) + bias_tile[four];
            if row < sizes.m && left / 4 + four < fours {
                y[row * fours + left / 4 + four] = vec4<f16>(max(value, vec4(0f)));
            }
        }
        workgroupBarrier();
    }
}

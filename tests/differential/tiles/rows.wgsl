// Scores of 64 × 32 become weights row by row, and are multiplied again. Some near misses are edits of it.
enable f16;
enable wgpu_cooperative_matrix;
alias Left = coop_mat16x16<f16, A>;
alias Right = coop_mat16x16<f16, B>;
alias Sums = coop_mat16x16<f32, C>;
struct Sizes { k: u32, some: u32 }
@group(0) @binding(0) var<storage, read_write> out: array<f32>;
@group(0) @binding(1) var<storage, read> a: array<f16>;
@group(0) @binding(2) var<storage, read> b: array<f16>;
@group(0) @binding(3) var<uniform> sizes: Sizes;
var<workgroup> scores: array<f32, 64 * 32>;
var<workgroup> weights: array<f16, 64 * 32>;

@compute @workgroup_size(128)
fn main(@builtin(local_invocation_index) t: u32, @builtin(subgroup_id) subgroup: u32) {
    let row = t / 2u;
    let first = t % 2u * 16u;
    let own = subgroup * 512u;
    var sums = Sums();
    var extra = 0.0;
    // Start.
    for (var near = 0u; near < sizes.k; near += 32u) {
        let left = coopLoadT<Left>(&a[own + near], 32u);
        let s0 = coopMultiplyAdd(left, coopLoadT<Right>(&b[near * 32u], 32u), Sums());
        let s1 = coopMultiplyAdd(left, coopLoadT<Right>(&b[near * 32u + 16u], 32u), Sums());
        { let to = &scores[own]; coopStoreT(s0, to, 32u); }
        { let to = &scores[own + 16u]; coopStoreT(s1, to, 32u); }
        workgroupBarrier();
        var high = -1000.0;
        for (var c = 0u; c < 16u; c++) {
            high = max(high, scores[row * 32u + first + c]);
        }
        high = max(high, subgroupShuffleXor(high, 1u));
        for (var d = 0u; d < 16u; d++) {
            let weight = max(scores[row * 32u + first + d] - high + 20.0, 0.0);
            extra += weight;
            weights[row * 32u + first + d] = f16(weight);
        }
        // Weighed.
        workgroupBarrier();
        sums = coopMultiplyAdd(coopLoadT<Left>(&weights[own], 32u), coopLoadT<Right>(&b[near], 32u), sums);
        sums = coopMultiplyAdd(coopLoadT<Left>(&weights[own + 16u], 32u), coopLoadT<Right>(&b[512u], 32u), sums);
        workgroupBarrier();
    }
    extra += subgroupShuffleXor(extra, 1u);
    // End.
    { let to = &out[subgroup * 256u]; let it = sums; coopStoreT(it, to, 16u); }
    out[4096u + t] = extra;
}

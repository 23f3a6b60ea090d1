// The reference of `attention` in f32, for some queries. It shares nothing with a kernel. Each row of `results` ends
// with the root of the summed squares of its softmax.
//
// A workgroup takes 64 queries of a head, and an invocation 32 numbers of one of them. The scores of normal inputs are
// small, so no maximum is subtracted.

const WIDTH: u32 = 128;
const SLICES = WIDTH / 32;
const KEYS: u32 = 8;

struct Sizes {
    // The rows count the queries of all heads, and the blocks count their 64s, which start anew in each head.
    first_row: u32,
    rows: u32,
    first_block: u32,
    last_block: u32,
    n: u32,
    is_causal: u32,
    is_bf16: u32,
}

@group(0) @binding(0) var<storage, read_write> results: array<f32>;
@group(0) @binding(1) var<storage, read> q: array<vec2<u32>>;
@group(0) @binding(2) var<storage, read> k: array<vec2<u32>>;
@group(0) @binding(3) var<storage, read> v: array<vec2<u32>>;
@group(0) @binding(4) var<uniform> sizes: Sizes;

var<workgroup> keys: array<vec4<f32>, KEYS * WIDTH / 4>;
var<workgroup> values: array<vec4<f32>, KEYS * WIDTH / 4>;
var<workgroup> products: array<array<array<f32, 64>, SLICES>, KEYS>;

fn four(words: vec2<u32>) -> vec4<f32> {
    let brain = bitcast<vec4<f32>>((words.xxyy >> vec4<u32>(0, 16, 0, 16)) << vec4(16u));
    return select(vec4(unpack2x16float(words.x), unpack2x16float(words.y)), brain, sizes.is_bf16 != 0);
}

@compute @workgroup_size(64, SLICES)
fn main(
    @builtin(local_invocation_id) t: vec3<u32>,
    @builtin(local_invocation_index) flat: u32,
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
) {
    let n = sizes.n;
    let block = sizes.first_block + group.y * groups.x + group.x;
    let blocks = (n + 63) / 64;
    let start = min(block, sizes.last_block) / blocks * n;
    let top = block % blocks * 64;
    let seen = select(n, min(top + t.x + 1, n), sizes.is_causal != 0);

    var query: array<vec4<f32>, 8>;
    var sums = array<vec4<f32>, 8>();
    for (var i = 0u; i < 8; i++) {
        query[i] = four(q[(start + min(top + t.x, n - 1)) * (WIDTH / 4) + 8 * t.y + i]);
    }
    var total = 0.0;
    var squares = 0.0;
    for (var done = 0u; done < select(n, top + 64, sizes.is_causal != 0); done += KEYS) {
        let at = (start + min(done + flat / (WIDTH / 4), n - 1)) * (WIDTH / 4) + flat % (WIDTH / 4);
        keys[flat] = four(k[at]);
        values[flat] = four(v[at]);
        workgroupBarrier();
        for (var key = 0u; key < KEYS; key++) {
            var lanes = vec4<f32>();
            for (var i = 0u; i < 8; i++) {
                lanes += query[i] * keys[key * (WIDTH / 4) + 8 * t.y + i];
            }
            products[key][t.y][t.x] = lanes.x + lanes.y + lanes.z + lanes.w;
        }
        workgroupBarrier();
        for (var key = 0u; key < KEYS; key++) {
            var score = 0.0;
            for (var slice = 0u; slice < SLICES; slice++) {
                score += products[key][slice][t.x];
            }
            let weight = select(0, exp(score * (1 / sqrt(f32(WIDTH)))), done + key < seen);
            total += weight;
            squares += weight * weight;
            for (var i = 0u; i < 8; i++) {
                sums[i] += weight * values[key * (WIDTH / 4) + 8 * t.y + i];
            }
        }
        workgroupBarrier();
    }

    // A row before the first wraps round, and so counts as past the last.
    let row = start + top + t.x - sizes.first_row;
    if block <= sizes.last_block && top + t.x < n && row < sizes.rows {
        for (var i = 0u; i < 8; i++) {
            let first = row * (WIDTH + 1) + 32 * t.y + 4 * i;
            results[first] = sums[i].x / total;
            results[first + 1] = sums[i].y / total;
            results[first + 2] = sums[i].z / total;
            results[first + 3] = sums[i].w / total;
        }
        if t.y == 0 {
            results[row * (WIDTH + 1) + WIDTH] = sqrt(squares) / total;
        }
    }
}

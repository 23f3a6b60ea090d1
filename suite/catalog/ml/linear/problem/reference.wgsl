// The reference of `linear` in f32, for some rows of x. It shares nothing with a kernel, and reads each number by itself.
//
// A workgroup computes 64 × 64 results from slices that are 16 deep, and each invocation 4 × 4 of them.

// The values of `format`.
const F16 = 0u;
const BF16 = 1u;
const FP8 = 2u;
const INT4 = 3u;

struct Sizes {
    first_row: u32,
    rows: u32,
    n: u32,
    k: u32,
    format: u32,
    // The product of fp8's two scales, or 1.
    factor: f32,
}

@group(0) @binding(0) var<storage, read_write> results: array<f32>;
@group(0) @binding(1) var<storage, read> x: array<u32>;
@group(0) @binding(2) var<storage, read> w: array<u32>;
@group(0) @binding(3) var<storage, read> scales: array<u32>;
@group(0) @binding(4) var<uniform> sizes: Sizes;

// A slice has 16 fours of rows at each depth, and a spare one against bank conflicts.
var<workgroup> xs: array<array<vec4<f32>, 17>, 16>;
var<workgroup> ws: array<array<vec4<f32>, 17>, 16>;

// Number `index` of a tensor of floats, from the word that has it. No input is zero or subnormal.
fn number(word: u32, index: u32) -> f32 {
    if sizes.format == FP8 {
        let byte = word >> (index % 4 * 8);
        return bitcast<f32>(((byte & 0x80) << 24) + ((byte & 0x7f) << 20) + (120u << 23));
    }
    let bits = word >> (index % 2 * 16);
    return select(unpack2x16float(bits).x, bitcast<f32>(bits << 16), sizes.format == BF16);
}

fn word_of(index: u32) -> u32 {
    return select(index / 2, index / 4, sizes.format == FP8);
}

fn x_at(row: u32, column: u32) -> f32 {
    let index = (sizes.first_row + min(row, sizes.rows - 1)) * sizes.k + column;
    return number(x[word_of(index)], index);
}

fn w_at(row: u32, column: u32) -> f32 {
    let index = min(row, sizes.n - 1) * sizes.k + column;
    if sizes.format == INT4 {
        let nibble = (w[index / 8] >> (index % 8 * 4)) & 15;
        return (f32(nibble) - 8) * number(scales[index / 256], index / 128);
    }
    return number(w[word_of(index)], index);
}

fn put(row: u32, left: u32, sums: vec4<f32>) {
    for (var j = 0u; j < 4; j++) {
        if row < sizes.rows && left + j < sizes.n {
            results[row * sizes.n + left + j] = sums[j] * sizes.factor;
        }
    }
}

@compute @workgroup_size(16, 16)
fn main(
    @builtin(local_invocation_id) t: vec3<u32>,
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
) {
    let tile = group.y * groups.x + group.x;
    let down = (sizes.rows + 63) / 64;
    let row = tile % down * 64 + 4 * t.y;
    let left = tile / down * 64;

    var sums = mat4x4<f32>();
    for (var done = 0u; done < sizes.k; done += 16) {
        let column = done + t.x;
        var four_x = vec4<f32>();
        var four_w = vec4<f32>();
        if column < sizes.k {
            let of_w = left + 4 * t.y;
            four_x = vec4(x_at(row, column), x_at(row + 1, column), x_at(row + 2, column), x_at(row + 3, column));
            four_w = vec4(w_at(of_w, column), w_at(of_w + 1, column), w_at(of_w + 2, column), w_at(of_w + 3, column));
        }
        xs[t.x][t.y] = four_x;
        ws[t.x][t.y] = four_w;
        workgroupBarrier();
        for (var depth = 0u; depth < 16; depth++) {
            let a = xs[depth][t.y];
            let b = ws[depth][t.x];
            sums += mat4x4(a.x * b, a.y * b, a.z * b, a.w * b);
        }
        workgroupBarrier();
    }
    put(row, left + 4 * t.x, sums[0]);
    put(row + 1, left + 4 * t.x, sums[1]);
    put(row + 2, left + 4 * t.x, sums[2]);
    put(row + 3, left + 4 * t.x, sums[3]);
}

// out = x · wᵀ, for x of m rows and w of n rows, each of k numbers. The sums are f32.
// It follows halves.wgsl and halves_store.wgsl.
//
// `by_tiles` is for many rows of x. A workgroup computes a 128 × 128 tile from slices of x and w in workgroup memory,
// and each invocation keeps 8 × 8 sums in registers. The next slices are fetched while these are multiplied.
//
// `by_rows` is for few rows of x, where the time goes on reading w. A workgroup walks along eight rows of w, straight
// from memory, so each invocation has eight loads in flight.

// Eight weights are one `u32` in int4, where each is worth its nibble less 8, times its group's scale.
alias Weights = vec4<u32>;
const IS_INT4: bool = false;
const GROUP: u32 = 128;

@group(0) @binding(1) var<storage, read> x: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read> w: array<Weights>;
@group(0) @binding(3) var<storage, read> scales: array<u32>;
@group(0) @binding(4) var<uniform> m: u32;
@group(0) @binding(5) var<uniform> n: u32;
@group(0) @binding(6) var<uniform> k: u32;

// A row past the edge repeats the last, and its results are not stored.
fn fetch_x(row: u32, column: u32) -> vec4<u32> {
    let at = place(min(row, m - 1), column, k);
    return joined(x[at.head], x[at.tail], at);
}

// In int4 this gives the nibbles, and then their scale.
fn fetch_w(row: u32, column: u32) -> vec4<u32> {
    let at = place(min(row, n - 1), column, k);
    if IS_INT4 {
        let scale = at.first / GROUP;
        return vec4(vec4<u32>(w[at.head]).x, scales[scale / 2] >> (scale % 2 * 16), 0, 0);
    }
    return joined(vec4<u32>(w[at.head]), vec4<u32>(w[at.tail]), at);
}

// The four lowest nibbles, each less 8. Under 0x4b000000 a nibble reads as the f32 of 2^23 more, which saves a
// conversion.
fn nibbles(word: u32) -> vec4<f32> {
    let bits = (vec4(word) >> vec4<u32>(0, 4, 8, 12)) & vec4(15u);
    return bitcast<vec4<f32>>(bits | vec4(0x4b000000u)) - 8388616.0;
}

fn weights(fetched: vec4<u32>) -> Eight {
    if IS_INT4 {
        return Eight(nibbles(fetched.x), nibbles(fetched.x >> 16)) * widen_pair(fetched.y).x;
    }
    return widen(fetched);
}

const TILE: u32 = 128;
const DEPTH: u32 = 16;

// A slice has each four of its depth for all the rows. Row 8i + j is in slot i + 16j, so that neighbours read
// neighbouring slots, and each has eight consecutive columns of the output.
var<workgroup> x_slice: array<vec4<f32>, DEPTH / 4 * TILE>;
var<workgroup> w_slice: array<vec4<f32>, DEPTH / 4 * TILE>;

fn four_of_x(slot: u32) -> mat4x4<f32> {
    return mat4x4(x_slice[slot], x_slice[slot + 16], x_slice[slot + 32], x_slice[slot + 48]);
}

fn four_of_w(slot: u32) -> mat4x4<f32> {
    return transpose(mat4x4(w_slice[slot], w_slice[slot + 16], w_slice[slot + 32], w_slice[slot + 48]));
}

fn store_row(row: u32, column: u32, sums: Eight) {
    if row < m {
        store(place(row, column, n), sums);
    }
}

fn store_four(row: u32, column: u32, west: mat4x4<f32>, east: mat4x4<f32>) {
    store_row(row, column, Eight(west[0], east[0]));
    store_row(row + 1, column, Eight(west[1], east[1]));
    store_row(row + 2, column, Eight(west[2], east[2]));
    store_row(row + 3, column, Eight(west[3], east[3]));
}

// The first row and column of a workgroup's part of the output. Consecutive workgroups share their rows of w.
fn corner(group: vec3<u32>, groups: vec3<u32>, size: vec2<u32>) -> vec2<u32> {
    let down = (m + size.x - 1) / size.x;
    let nth = group.y * groups.x + group.x;
    return vec2(nth % down, nth / down) * size;
}

@compute @workgroup_size(256)
fn by_tiles(
    @builtin(local_invocation_index) t: u32,
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
) {
    let origin = corner(group, groups, vec2(TILE));
    // Each invocation fetches eight numbers of one row of each slice.
    let rows = origin + t % 16 * 8 + t % TILE / 16;
    let column = t / TILE * 8;
    let slot = column / 4 * TILE + t % TILE;
    var next_x = fetch_x(rows.x, column);
    var next_w = fetch_w(rows.y, column);

    var upper_west = mat4x4<f32>();
    var upper_east = mat4x4<f32>();
    var lower_west = mat4x4<f32>();
    var lower_east = mat4x4<f32>();
    for (var done = 0u; done < k; done += DEPTH) {
        let xs = widen(next_x);
        let ws = weights(next_w);
        x_slice[slot] = xs[0];
        x_slice[slot + TILE] = xs[1];
        w_slice[slot] = ws[0];
        w_slice[slot + TILE] = ws[1];
        workgroupBarrier();

        next_x = fetch_x(rows.x, done + DEPTH + column);
        next_w = fetch_w(rows.y, done + DEPTH + column);
        for (var four = 0u; four < DEPTH / 4; four++) {
            let west = four_of_w(four * TILE + t % 16);
            let east = four_of_w(four * TILE + t % 16 + 64);
            let upper = four_of_x(four * TILE + t / 16);
            upper_west = multiply_add(upper_west, upper, west);
            upper_east = multiply_add(upper_east, upper, east);
            let lower = four_of_x(four * TILE + t / 16 + 64);
            lower_west = multiply_add(lower_west, lower, west);
            lower_east = multiply_add(lower_east, lower, east);
        }
        workgroupBarrier();
    }

    let first = origin + vec2(t / 16, t % 16) * 8;
    store_four(first.x, first.y, upper_west, upper_east);
    store_four(first.x + 4, first.y, lower_west, lower_east);
}

// The rows of x that a workgroup of `by_rows` takes.
const ROWS: u32 = 4;
const WALKERS: u32 = 64;

var<workgroup> partial_sums: array<Eight, ROWS * WALKERS>;

// Four rows of w, with the numbers of each along a vector: their first four, and then their last.
fn four_rows(row: u32, column: u32) -> array<mat4x4<f32>, 2> {
    let a = weights(fetch_w(row, column));
    let b = weights(fetch_w(row + 1, column));
    let c = weights(fetch_w(row + 2, column));
    let d = weights(fetch_w(row + 3, column));
    return array(mat4x4(a[0], b[0], c[0], d[0]), mat4x4(a[1], b[1], c[1], d[1]));
}

fn add_eight(sums: vec4<f32>, xs: Eight, ws: array<mat4x4<f32>, 2>) -> vec4<f32> {
    return add_products(add_products(sums, xs[0], transpose(ws[0])), xs[1], transpose(ws[1]));
}

@compute @workgroup_size(WALKERS)
fn by_rows(
    @builtin(local_invocation_index) t: u32,
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
) {
    let origin = corner(group, groups, vec2(ROWS, 8));
    var sums = array<Eight, ROWS>();
    for (var done = 0u; done < k; done += 8 * WALKERS) {
        let west = four_rows(origin.y, done + 8 * t);
        let east = four_rows(origin.y + 4, done + 8 * t);
        for (var row = 0u; row < ROWS; row++) {
            let xs = widen(fetch_x(origin.x + row, done + 8 * t));
            sums[row] = Eight(add_eight(sums[row][0], xs, west), add_eight(sums[row][1], xs, east));
        }
    }

    for (var row = 0u; row < ROWS; row++) {
        partial_sums[t * ROWS + row] = sums[row];
    }
    workgroupBarrier();
    for (var apart = ROWS * WALKERS / 2; apart >= ROWS; apart /= 2) {
        for (var at = t; at < apart; at += WALKERS) {
            partial_sums[at] += partial_sums[at + apart];
        }
        workgroupBarrier();
    }
    if t < ROWS {
        store_row(origin.x + t, origin.y, partial_sums[t]);
    }
}

// c = a · b, for square, row-major matrices of side n.
//
// A workgroup computes a 128 × 128 tile of c from slices of a and b that are 16 deep, and each
// invocation keeps four 4 × 4 squares of the tile in registers. The next slices are fetched while
// these are multiplied.

const TILE: u32 = 128;
const DEPTH: u32 = 16;
// In vectors. The spare one keeps the stores that transpose a out of each other's banks.
const A_PITCH = TILE / 4 + 1;
const B_PITCH = TILE / 4;

@group(0) @binding(0) var<storage, read_write> c: array<f32>;
@group(0) @binding(1) var<storage, read> a: array<f32>;
@group(0) @binding(2) var<storage, read> b: array<f32>;
@group(0) @binding(3) var<uniform> n: u32;

var<workgroup> a_slice: array<vec4<f32>, DEPTH * A_PITCH>;
var<workgroup> b_slice: array<vec4<f32>, DEPTH * B_PITCH>;

struct Square {
    r0: vec4<f32>,
    r1: vec4<f32>,
    r2: vec4<f32>,
    r3: vec4<f32>,
}

// Four neighbours from `first` on. One past the edge repeats the last, and its result is not stored.
fn four(first: u32) -> vec4<u32> {
    return min(first + vec4(0u, 1u, 2u, 3u), vec4(n - 1));
}

fn fetch_a(row_starts: vec4<u32>, k: u32) -> vec4<f32> {
    if k >= n {
        return vec4<f32>();
    }
    let i = row_starts + k;
    return vec4(a[i.x], a[i.y], a[i.z], a[i.w]);
}

fn fetch_b(k: u32, columns: vec4<u32>) -> vec4<f32> {
    if k >= n {
        return vec4<f32>();
    }
    let i = k * n + columns;
    return vec4(b[i.x], b[i.y], b[i.z], b[i.w]);
}

fn accumulate(s: Square, down: vec4<f32>, across: vec4<f32>) -> Square {
    return Square(
        fma(down.xxxx, across, s.r0),
        fma(down.yyyy, across, s.r1),
        fma(down.zzzz, across, s.r2),
        fma(down.wwww, across, s.r3),
    );
}

fn store_one(row: u32, column: u32, value: f32) {
    if row < n && column < n {
        c[row * n + column] = value;
    }
}

fn store_row(row: u32, column: u32, values: vec4<f32>) {
    store_one(row, column, values.x);
    store_one(row, column + 1, values.y);
    store_one(row, column + 2, values.z);
    store_one(row, column + 3, values.w);
}

fn store(row: u32, column: u32, s: Square) {
    store_row(row, column, s.r0);
    store_row(row + 1, column, s.r1);
    store_row(row + 2, column, s.r2);
    store_row(row + 3, column, s.r3);
}

@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3<u32>) {
    let top = group.y * TILE;
    let left = group.x * TILE;
    let x = t % 16;
    let y = t / 16;

    let upper_rows = four(top + 4 * y) * n;
    let lower_rows = four(top + 64 + 4 * y) * n;
    let columns = four(left + t % 32 * 4);
    var a_upper = fetch_a(upper_rows, x);
    var a_lower = fetch_a(lower_rows, x);
    var b_near = fetch_b(t / 32, columns);
    var b_far = fetch_b(t / 32 + 8, columns);

    var upper_left = Square();
    var upper_right = Square();
    var lower_left = Square();
    var lower_right = Square();
    for (var done = 0u; done < n; done += DEPTH) {
        a_slice[x * A_PITCH + y] = a_upper;
        a_slice[x * A_PITCH + y + 16] = a_lower;
        b_slice[t] = b_near;
        b_slice[t + 8 * B_PITCH] = b_far;
        workgroupBarrier();

        let next = done + DEPTH;
        a_upper = fetch_a(upper_rows, next + x);
        a_lower = fetch_a(lower_rows, next + x);
        b_near = fetch_b(next + t / 32, columns);
        b_far = fetch_b(next + t / 32 + 8, columns);

        for (var k = 0u; k < DEPTH; k++) {
            let upper = a_slice[k * A_PITCH + y];
            let lower = a_slice[k * A_PITCH + y + 16];
            let west = b_slice[k * B_PITCH + x];
            let east = b_slice[k * B_PITCH + x + 16];
            upper_left = accumulate(upper_left, upper, west);
            upper_right = accumulate(upper_right, upper, east);
            lower_left = accumulate(lower_left, lower, west);
            lower_right = accumulate(lower_right, lower, east);
        }
        workgroupBarrier();
    }

    store(top + 4 * y, left + 4 * x, upper_left);
    store(top + 4 * y, left + 64 + 4 * x, upper_right);
    store(top + 64 + 4 * y, left + 4 * x, lower_left);
    store(top + 64 + 4 * y, left + 64 + 4 * x, lower_right);
}

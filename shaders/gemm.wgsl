// c = a · b, for square, row-major matrices of side n. a and b are of type T, and c of type Sum.
//
// A workgroup computes a 128 × 128 tile of c from slices of a and b, and each invocation keeps four
// 4 × 4 squares of the tile in registers, or two of a tile half as wide. The next slices are fetched
// while these are multiplied. With two stages of workgroup memory, one barrier a slice is enough.

alias T = f32;
alias Sum = f32;
const HEIGHT: u32 = 128;
// 128 or 64.
const WIDTH: u32 = 128;
// Of a slice: a power of two from 1024 / WIDTH up.
const DEPTH: u32 = 16;
// 1 or 2.
const STAGES: u32 = 1;
// The vectors of a slice of a, and of b, that each invocation fetches.
const SHARE = DEPTH / 8;
const B_SHARE = DEPTH * WIDTH / 1024;
// The fours of rows of a that the workgroup fetches at once.
const A_ACROSS = 256 / DEPTH;
// In vectors. The spare one keeps the stores that transpose a out of each other's banks.
const A_PITCH = HEIGHT / 4 + 1;
const B_PITCH = WIDTH / 4;
// The rows of b that the workgroup fetches at once.
const B_DOWN = 256 / B_PITCH;

@group(0) @binding(0) var<storage, read_write> c: array<Sum>;
@group(0) @binding(1) var<storage, read> a: array<T>;
@group(0) @binding(2) var<storage, read> b: array<T>;
@group(0) @binding(3) var<uniform> n: u32;

var<workgroup> a_slice: array<vec4<Sum>, STAGES * DEPTH * A_PITCH>;
var<workgroup> b_slice: array<vec4<Sum>, STAGES * DEPTH * B_PITCH>;

struct Square {
    r0: vec4<Sum>,
    r1: vec4<Sum>,
    r2: vec4<Sum>,
    r3: vec4<Sum>,
}

// Four neighbours from `first` on. One past the edge repeats the last, and its result is not stored.
fn four(first: u32) -> vec4<u32> {
    return min(first + vec4(0u, 1u, 2u, 3u), vec4(n - 1));
}

fn fetch_a(row_starts: vec4<u32>, k: u32) -> vec4<T> {
    if k >= n {
        return vec4<T>();
    }
    let i = row_starts + k;
    return vec4(a[i.x], a[i.y], a[i.z], a[i.w]);
}

fn fetch_b(k: u32, columns: vec4<u32>) -> vec4<T> {
    if k >= n {
        return vec4<T>();
    }
    let i = k * n + columns;
    return vec4(b[i.x], b[i.y], b[i.z], b[i.w]);
}

fn accumulate(s: Square, down: vec4<Sum>, across: vec4<Sum>) -> Square {
    return Square(
        fma(down.xxxx, across, s.r0),
        fma(down.yyyy, across, s.r1),
        fma(down.zzzz, across, s.r2),
        fma(down.wwww, across, s.r3),
    );
}

fn store_one(row: u32, column: u32, value: Sum) {
    if row < n && column < n {
        c[row * n + column] = value;
    }
}

fn store_row(row: u32, column: u32, values: vec4<Sum>) {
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
    let top = group.y * HEIGHT;
    let left = group.x * WIDTH;
    let x = t % 16;
    let y = t / 16;

    let columns = four(left + t % B_PITCH * 4);
    var row_starts: array<vec4<u32>, SHARE>;
    var a_next: array<vec4<T>, SHARE>;
    var b_next: array<vec4<T>, B_SHARE>;
    for (var j = 0u; j < SHARE; j++) {
        row_starts[j] = four(top + (j * A_ACROSS + t / DEPTH) * 4) * n;
        a_next[j] = fetch_a(row_starts[j], t % DEPTH);
        if j < B_SHARE {
            b_next[j] = fetch_b(j * B_DOWN + t / B_PITCH, columns);
        }
    }

    var upper_left = Square();
    var upper_right = Square();
    var lower_left = Square();
    var lower_right = Square();
    for (var done = 0u; done < n; done += DEPTH) {
        let stage = done / DEPTH % STAGES * DEPTH;
        for (var j = 0u; j < SHARE; j++) {
            a_slice[(stage + t % DEPTH) * A_PITCH + j * A_ACROSS + t / DEPTH] = vec4<Sum>(a_next[j]);
            if j < B_SHARE {
                b_slice[stage * B_PITCH + j * 256 + t] = vec4<Sum>(b_next[j]);
            }
        }
        workgroupBarrier();

        for (var j = 0u; j < SHARE; j++) {
            a_next[j] = fetch_a(row_starts[j], done + DEPTH + t % DEPTH);
            if j < B_SHARE {
                b_next[j] = fetch_b(done + DEPTH + j * B_DOWN + t / B_PITCH, columns);
            }
        }

        for (var k = 0u; k < DEPTH; k++) {
            let upper = a_slice[(stage + k) * A_PITCH + y];
            let lower = a_slice[(stage + k) * A_PITCH + y + 16];
            let west = b_slice[(stage + k) * B_PITCH + x];
            upper_left = accumulate(upper_left, upper, west);
            lower_left = accumulate(lower_left, lower, west);
            if WIDTH == 128 {
                let east = b_slice[(stage + k) * B_PITCH + x + 16];
                upper_right = accumulate(upper_right, upper, east);
                lower_right = accumulate(lower_right, lower, east);
            }
        }
        if STAGES == 1 {
            workgroupBarrier();
        }
    }

    store(top + 4 * y, left + 4 * x, upper_left);
    store(top + 64 + 4 * y, left + 4 * x, lower_left);
    if WIDTH == 128 {
        store(top + 4 * y, left + 64 + 4 * x, upper_right);
        store(top + 64 + 4 * y, left + 64 + 4 * x, lower_right);
    }
}

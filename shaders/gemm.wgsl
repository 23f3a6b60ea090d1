// c = a · b, for square, row-major matrices of side n. a and b are of type T, and c of type Sum.
//
// A workgroup computes a tile of c, 128 rows high, from slices of a and b in workgroup memory. Each invocation keeps
// eight rows of ACROSS vectors of the tile in registers. The next slices are fetched while these are multiplied.
// With two stages of workgroup memory, one barrier a slice is enough.

alias T = f32;
alias Sum = f32;
// What one load takes, and the numbers in it: `T` and 1 where n is not a multiple of 4.
alias Piece = vec4<T>;
const PIECE: u32 = 4;
// 1 or 2.
const ACROSS: u32 = 2;
// Of a slice: a power of two from 16 up.
const DEPTH: u32 = 16;
// 1 or 2.
const STAGES: u32 = 1;
// So many neighbouring invocations have the same columns. With 2, a GPU serves two loads of a slice as one.
const SHARING: u32 = 1;
// The steps of a slice that one pass of the inner loop takes: 4 or 16.
const STEPS: u32 = 4;

const WG: u32 = 256;
const HEIGHT: u32 = 128;
const COLUMNS: u32 = 16;
// The spare four keep the stores that transpose a out of each other's banks.
const A_PITCH = HEIGHT + 4;
const B_PITCH = COLUMNS * ACROSS;
// The rows of each slice that the workgroup fetches at once, and the vectors that each invocation therefore fetches.
const A_DOWN = WG / (DEPTH / 4);
const B_DOWN = WG / B_PITCH;
const A_SHARE = HEIGHT / A_DOWN;
const B_SHARE = DEPTH / B_DOWN;

@group(0) @binding(0) var<storage, read_write> c: array<Sum>;
@group(0) @binding(1) var<storage, read> a: array<Piece>;
@group(0) @binding(2) var<storage, read> b: array<Piece>;
@group(0) @binding(3) var<uniform> n: u32;

var<workgroup> a_slice: array<Sum, STAGES * DEPTH * A_PITCH>;
var<workgroup> b_slice: array<vec4<Sum>, STAGES * DEPTH * B_PITCH>;

// Eight rows, of which the second four are half a tile below the first.
var<private> sums: array<vec4<Sum>, 8 * ACROSS>;

struct Share {
    a: array<vec4<T>, A_SHARE>,
    b: array<vec4<T>, B_SHARE>,
}

const FOUR = vec4(0u, 1, 2, 3);

// A scalar fills all four lanes.
fn element(is_a: bool, i: u32) -> vec4<T> {
    if is_a {
        return vec4<T>(a[i]);
    }
    return vec4<T>(b[i]);
}

// Four neighbours of a row, of which the first is inside the matrix. Those past its edge are zero.
fn four_of(is_a: bool, row: u32, column: u32) -> vec4<T> {
    if PIECE == 4 {
        return element(is_a, row * (n / 4) + column / 4);
    }
    let i = row * n + min(column + FOUR, vec4(n - 1));
    let four = vec4(element(is_a, i.x).x, element(is_a, i.y).x, element(is_a, i.z).x, element(is_a, i.w).x);
    return select(vec4<T>(), four, column + FOUR < vec4(n));
}

// What lies past an edge is zero.
fn fetch(t: u32, tile: vec2<u32>, done: u32) -> Share {
    var share = Share();
    for (var j = 0u; j < A_SHARE; j++) {
        let at = vec2(tile.x + j * A_DOWN + t / (DEPTH / 4), done + t % (DEPTH / 4) * 4);
        if all(at < vec2(n)) {
            share.a[j] = four_of(true, at.x, at.y);
        }
    }
    for (var j = 0u; j < B_SHARE; j++) {
        let at = vec2(done + j * B_DOWN + t / B_PITCH, tile.y + t % B_PITCH * 4);
        if all(at < vec2(n)) {
            share.b[j] = four_of(false, at.x, at.y);
        }
    }
    return share;
}

fn stage(t: u32, first: u32, fetched: Share) {
    // Under Vulkan, a parameter that is indexed by a variable lies in memory.
    var share = fetched;
    for (var j = 0u; j < A_SHARE; j++) {
        let at = (first + t % (DEPTH / 4) * 4) * A_PITCH + j * A_DOWN + t / (DEPTH / 4);
        for (var i = 0u; i < 4; i++) {
            a_slice[at + i * A_PITCH] = Sum(share.a[j][i]);
        }
    }
    for (var j = 0u; j < B_SHARE; j++) {
        b_slice[first * B_PITCH + j * WG + t] = vec4<Sum>(share.b[j]);
    }
}

// A whole row's FMAs share one operand, which a GPU then reads only once. The steps of a slice are written out, since
// compilers leave a loop over them rolled.
fn add_row(row: u32, factor: Sum, across: mat2x4<Sum>) {
    let i = row * ACROSS;
    sums[i] = fma(vec4(factor), across[0], sums[i]);
    if ACROSS > 1 {
        sums[i + 1] = fma(vec4(factor), across[1], sums[i + 1]);
    }
}

fn add_four_rows(row: u32, first: u32, across: mat2x4<Sum>) {
    let down = vec4(a_slice[first], a_slice[first + 1], a_slice[first + 2], a_slice[first + 3]);
    add_row(row, down.x, across);
    add_row(row + 1, down.y, across);
    add_row(row + 2, down.z, across);
    add_row(row + 3, down.w, across);
}

// Adds the product of the slices' kth column and row. `own` is where the invocation's sums start, in fours.
fn add_step(own: vec2<u32>, k: u32) {
    let i = k * B_PITCH + own.y;
    let across = mat2x4(b_slice[i], b_slice[i + (ACROSS - 1) * COLUMNS]);
    add_four_rows(0, k * A_PITCH + 4 * own.x, across);
    add_four_rows(4, k * A_PITCH + 4 * own.x + HEIGHT / 2, across);
}

fn add_four_steps(own: vec2<u32>, k: u32) {
    add_step(own, k);
    add_step(own, k + 1);
    add_step(own, k + 2);
    add_step(own, k + 3);
}

fn store_one(row: u32, column: u32, value: Sum) {
    if row < n && column < n {
        c[row * n + column] = value;
    }
}

// Stored as vectors, the sums would have to lie in the same banks of registers as the operands from b.
fn store_row(corner: vec2<u32>, row: u32) {
    for (var j = 0u; j < ACROSS; j++) {
        let at = corner + vec2(row / 4 * HEIGHT / 2 + row % 4, 4 * j * COLUMNS);
        let four = sums[row * ACROSS + j];
        store_one(at.x, at.y, four.x);
        store_one(at.x, at.y + 1, four.y);
        store_one(at.x, at.y + 2, four.z);
        store_one(at.x, at.y + 3, four.w);
    }
}

fn store_four_rows(corner: vec2<u32>, row: u32) {
    store_row(corner, row);
    store_row(corner, row + 1);
    store_row(corner, row + 2);
    store_row(corner, row + 3);
}

@compute @workgroup_size(WG)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3<u32>) {
    let tile = group.yx * vec2(HEIGHT, 4 * B_PITCH);
    let own = vec2(t / (SHARING * COLUMNS) * SHARING + t % SHARING, t / SHARING % COLUMNS);
    var share = fetch(t, tile, 0);
    for (var done = 0u; done < n; done += DEPTH) {
        let first = done / DEPTH % STAGES * DEPTH;
        stage(t, first, share);
        workgroupBarrier();
        // Without this test, a compiler may put the loads off until the next pass needs them.
        if done + DEPTH < n {
            share = fetch(t, tile, done + DEPTH);
        }
        for (var k = 0u; k < DEPTH; k += STEPS) {
            add_four_steps(own, first + k);
            if STEPS > 4 {
                add_four_steps(own, first + k + 4);
                add_four_steps(own, first + k + 8);
                add_four_steps(own, first + k + 12);
            }
        }
        if STAGES == 1 {
            workgroupBarrier();
        }
    }
    store_four_rows(tile + 4 * own, 0);
    store_four_rows(tile + 4 * own, 4);
}

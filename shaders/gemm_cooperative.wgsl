// c = a · b on the matrix units, for square, row-major matrices of side n: a and b in f16, c in f32.
//
// A workgroup computes a tile of c from slices of a and b in workgroup memory, and fetches the next
// slices, 16 bytes at a time, while these are multiplied. The tile is cut into parts of 4 × 4
// cooperative matrices. A subgroup keeps one part in registers, so each matrix that it loads feeds
// four products. Where there are fewer subgroups than parts, the workgroup goes over the tile again
// for the rest, so any size of subgroup will do.
//
// The matrices are named one by one, since NVIDIA's Vulkan driver is several times slower over an array of them.
// gemm_pipelined.wgsl leaves all this to the translator, and is the faster under CUDA.

enable f16;
enable wgpu_cooperative_matrix;

// The side of the three types below.
const SIDE: u32 = 16;
alias Left = coop_mat16x16<f16, A>;
alias Right = coop_mat16x16<f16, B>;
alias Sums = coop_mat16x16<f32, C>;

const WG: u32 = 128;
const DEPTH: u32 = 64;
const PARTS_DOWN: u32 = 2;
const PARTS_ACROSS: u32 = 2;
// Whether n is a multiple of 8, so that every row starts at a vector.
const ALIGNED = true;

const PART = 4 * SIDE;
const PARTS = PARTS_DOWN * PARTS_ACROSS;
const HEIGHT = PARTS_DOWN * PART;
const WIDTH = PARTS_ACROSS * PART;
// The spare 16 bytes keep the rows of a matrix out of each other's banks.
const A_PITCH = DEPTH + 8;
const B_PITCH = WIDTH + 8;
// The vectors of a slice that each invocation fetches.
const A_SHARE = HEIGHT * DEPTH / 8 / WG;
const B_SHARE = DEPTH * WIDTH / 8 / WG;
const_assert A_SHARE * WG * 8 == HEIGHT * DEPTH && B_SHARE * WG * 8 == DEPTH * WIDTH;

// Eight f16.
alias Eight = vec4<u32>;

@group(0) @binding(0) var<storage, read_write> c: array<f32>;
@group(0) @binding(1) var<storage, read> a: array<Eight>;
@group(0) @binding(2) var<storage, read> b: array<Eight>;
@group(0) @binding(3) var<uniform> n: u32;

var<workgroup> a_slice: array<f16, HEIGHT * A_PITCH>;
var<workgroup> b_slice: array<f16, DEPTH * B_PITCH>;
// One matrix of each part, on its way to c.
var<workgroup> finished: array<f32, PARTS * SIDE * SIDE>;

// Eight neighbours of a row of a or b. Those past an edge are zero.
fn fetch(is_a: bool, row: u32, column: u32) -> Eight {
    if row >= n || column >= n {
        return Eight();
    }
    let first = row * n + column;
    if ALIGNED {
        if is_a {
            return a[first / 8];
        }
        return b[first / 8];
    }
    var eight = Eight();
    for (var j = 0u; j < min(8, n - column); j++) {
        let i = first + j;
        var two: u32;
        if is_a {
            two = a[i / 8][i / 2 % 4];
        } else {
            two = b[i / 8][i / 2 % 4];
        }
        eight[j / 2] |= ((two >> (i % 2 * 16)) & 0xffff) << (j % 2 * 16);
    }
    return eight;
}

fn stage_two(is_a: bool, at: u32, bits: u32) {
    let two = bitcast<vec2<f16>>(bits);
    if is_a {
        a_slice[at] = two.x;
        a_slice[at + 1] = two.y;
    } else {
        b_slice[at] = two.x;
        b_slice[at + 1] = two.y;
    }
}

// The slices hold scalars, which is all that Metal loads a matrix from. A compiler joins these stores.
fn stage(is_a: bool, at: u32, eight: Eight) {
    stage_two(is_a, at, eight.x);
    stage_two(is_a, at + 2, eight.y);
    stage_two(is_a, at + 4, eight.z);
    stage_two(is_a, at + 6, eight.w);
}

// The row and the column in a slice at which its ith vector starts.
fn place(i: u32, width: u32) -> vec2<u32> {
    return vec2(i / (width / 8), i % (width / 8) * 8);
}

fn corner_of(part: u32) -> vec2<u32> {
    return vec2(part / PARTS_ACROSS, part % PARTS_ACROSS) * PART;
}

// Who stores what: the invocation, its subgroup's part, the parts in hand, and the tile's corner.
struct Turn {
    t: u32,
    part: u32,
    first_part: u32,
    end_part: u32,
    tile: vec2<u32>,
}

// Whether the tile can move by whole vectors and matrices, with no test of an edge.
fn is_plain(tile: vec2<u32>) -> bool {
    return ALIGNED && tile.x + HEIGHT <= n && tile.y + WIDTH <= n;
}

// An invocation's vectors of two slices.
struct Share {
    a: array<Eight, A_SHARE>,
    b: array<Eight, B_SHARE>,
}

fn fetch_share(t: u32, tile: vec2<u32>, near: u32) -> Share {
    var share: Share;
    if is_plain(tile) && near + DEPTH <= n {
        for (var j = 0u; j < A_SHARE; j++) {
            let at = place(j * WG + t, DEPTH);
            share.a[j] = a[(tile.x + at.x) * (n / 8) + at.y / 8 + near / 8];
        }
        for (var j = 0u; j < B_SHARE; j++) {
            let at = place(j * WG + t, WIDTH);
            share.b[j] = b[at.x * (n / 8) + (tile.y + at.y) / 8 + near * (n / 8)];
        }
        return share;
    }
    for (var j = 0u; j < A_SHARE; j++) {
        let at = place(j * WG + t, DEPTH);
        share.a[j] = fetch(true, tile.x + at.x, near + at.y);
    }
    for (var j = 0u; j < B_SHARE; j++) {
        let at = place(j * WG + t, WIDTH);
        share.b[j] = fetch(false, near + at.x, tile.y + at.y);
    }
    return share;
}

fn store(turn: Turn, down: u32, across: u32, sums: Sums) {
    if is_plain(turn.tile) {
        let at = turn.tile + corner_of(turn.part) + vec2(down, across) * SIDE;
        if turn.part < PARTS {
            coopStoreT(sums, &c[at.x * n + at.y], n);
        }
        return;
    }
    // A matrix can only be stored whole, and c may end within it. So it goes through workgroup memory.
    const AREA = SIDE * SIDE;
    if turn.part < PARTS {
        coopStoreT(sums, &finished[turn.part * AREA], SIDE);
    }
    workgroupBarrier();
    for (var i = turn.first_part * AREA + turn.t; i < turn.end_part * AREA; i += WG) {
        let at = turn.tile + corner_of(i / AREA) + vec2(down, across) * SIDE + vec2(i / SIDE, i) % SIDE;
        if at.x < n && at.y < n {
            c[at.x * n + at.y] = finished[i];
        }
    }
    workgroupBarrier();
}

@compute @workgroup_size(WG)
fn main(
    @builtin(local_invocation_index) t: u32,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(num_subgroups) subgroups: u32,
    @builtin(workgroup_id) group: vec3<u32>,
) {
    let tile = vec2(group.y * HEIGHT, group.x * WIDTH);
    for (var first_part = 0u; first_part < PARTS; first_part += subgroups) {
        // A subgroup that is left over repeats another's part, and does not store it.
        let part = first_part + subgroup;
        let corner = corner_of(part % PARTS);
        var s00 = Sums(); var s01 = Sums(); var s02 = Sums(); var s03 = Sums();
        var s10 = Sums(); var s11 = Sums(); var s12 = Sums(); var s13 = Sums();
        var s20 = Sums(); var s21 = Sums(); var s22 = Sums(); var s23 = Sums();
        var s30 = Sums(); var s31 = Sums(); var s32 = Sums(); var s33 = Sums();

        var share = fetch_share(t, tile, 0);
        for (var done = 0u; done < n; done += DEPTH) {
            for (var j = 0u; j < A_SHARE; j++) {
                let at = place(j * WG + t, DEPTH);
                stage(true, at.x * A_PITCH + at.y, share.a[j]);
            }
            for (var j = 0u; j < B_SHARE; j++) {
                let at = place(j * WG + t, WIDTH);
                stage(false, at.x * B_PITCH + at.y, share.b[j]);
            }
            share = fetch_share(t, tile, done + DEPTH);
            workgroupBarrier();
            for (var k = 0u; k < DEPTH; k += SIDE) {
                let columns = k * B_PITCH + corner.y;
                let b0 = coopLoadT<Right>(&b_slice[columns], B_PITCH);
                let b1 = coopLoadT<Right>(&b_slice[columns + SIDE], B_PITCH);
                let b2 = coopLoadT<Right>(&b_slice[columns + 2 * SIDE], B_PITCH);
                let b3 = coopLoadT<Right>(&b_slice[columns + 3 * SIDE], B_PITCH);
                let rows = corner.x * A_PITCH + k;
                let a0 = coopLoadT<Left>(&a_slice[rows], A_PITCH);
                s00 = coopMultiplyAdd(a0, b0, s00); s01 = coopMultiplyAdd(a0, b1, s01);
                s02 = coopMultiplyAdd(a0, b2, s02); s03 = coopMultiplyAdd(a0, b3, s03);
                let a1 = coopLoadT<Left>(&a_slice[rows + SIDE * A_PITCH], A_PITCH);
                s10 = coopMultiplyAdd(a1, b0, s10); s11 = coopMultiplyAdd(a1, b1, s11);
                s12 = coopMultiplyAdd(a1, b2, s12); s13 = coopMultiplyAdd(a1, b3, s13);
                let a2 = coopLoadT<Left>(&a_slice[rows + 2 * SIDE * A_PITCH], A_PITCH);
                s20 = coopMultiplyAdd(a2, b0, s20); s21 = coopMultiplyAdd(a2, b1, s21);
                s22 = coopMultiplyAdd(a2, b2, s22); s23 = coopMultiplyAdd(a2, b3, s23);
                let a3 = coopLoadT<Left>(&a_slice[rows + 3 * SIDE * A_PITCH], A_PITCH);
                s30 = coopMultiplyAdd(a3, b0, s30); s31 = coopMultiplyAdd(a3, b1, s31);
                s32 = coopMultiplyAdd(a3, b2, s32); s33 = coopMultiplyAdd(a3, b3, s33);
            }
            workgroupBarrier();
        }

        let turn = Turn(t, part, first_part, min(first_part + subgroups, PARTS), tile);
        store(turn, 0, 0, s00); store(turn, 0, 1, s01); store(turn, 0, 2, s02); store(turn, 0, 3, s03);
        store(turn, 1, 0, s10); store(turn, 1, 1, s11); store(turn, 1, 2, s12); store(turn, 1, 3, s13);
        store(turn, 2, 0, s20); store(turn, 2, 1, s21); store(turn, 2, 2, s22); store(turn, 2, 3, s23);
        store(turn, 3, 0, s30); store(turn, 3, 1, s31); store(turn, 3, 2, s32); store(turn, 3, 3, s33);
    }
}

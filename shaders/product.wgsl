// A tile of a · b on the matrix units, where a is m × k. It follows pieces.wgsl and matrices.wgsl,
// and the file after it gives `store_sums`.
//
// The workgroup copies a slice of a and one of b to workgroup memory, and each subgroup adds their product to its part
// of the tile. The translator makes the copies asynchronous, and runs them several slices ahead. For a driver that does
// not, the shader can fetch one slice ahead by itself, into registers.

// Whether b is n × k, and not k × n.
const IS_TRANSPOSED: bool = false;
const FETCHES_AHEAD: bool = false;
const DEPTH: u32 = 64;
// The matrices of a part. Hopper wants four neighbouring parts to lie one below the other, and other GPUs square parts.
const DOWN: u32 = 1;
const ACROSS: u32 = 16;
const PARTS_ACROSS: u32 = 1;
// Tiles are taken down a band of this many rows of them, so that those in progress share their inputs in the cache.
const BAND: u32 = 16;
const_assert 16 % (DOWN * ACROSS) == 0 && ACROSS >= 4;

const HEIGHT = PARTS / PARTS_ACROSS * DOWN * SIDE;
const WIDTH = PARTS_ACROSS * ACROSS * SIDE;
const B_ROW = select(WIDTH, DEPTH, IS_TRANSPOSED);
// These two are in slots.
const A_PITCH = (DEPTH + SPARE) / SLOT;
const B_PITCH = (B_ROW + SPARE) / SLOT;
// The pieces of a slice that each invocation copies.
const A_SHARE = HEIGHT * DEPTH / PIECE / WG;
const B_SHARE = DEPTH * WIDTH / PIECE / WG;
const_assert A_SHARE * WG * PIECE == HEIGHT * DEPTH && B_SHARE * WG * PIECE == DEPTH * WIDTH;

@group(0) @binding(1) var<storage, read> a: array<Piece>;
@group(0) @binding(2) var<storage, read> b: array<Piece>;
@group(0) @binding(3) var<uniform> m: u32;
@group(0) @binding(4) var<uniform> n: u32;
@group(0) @binding(5) var<uniform> k: u32;

var<workgroup> a_slice: array<Slot, HEIGHT * A_PITCH>;
var<workgroup> b_slice: array<Slot, DEPTH * WIDTH / B_ROW * B_PITCH>;

alias Part = array<Sums, DOWN * ACROSS>;
alias Lefts = array<Left, 4>;

struct Share {
    a: array<Piece, A_SHARE>,
    b: array<Piece, B_SHARE>,
}

// The row and the column at which the workgroup's tile starts. The grid may have a few workgroups past the last row.
fn tile_of(ids: Ids) -> vec2<u32> {
    let nth = ids.group.y * ids.groups.x + ids.group.x;
    let tiles = (vec2(m, n) - 1) / vec2(HEIGHT, WIDTH) + 1;
    if nth / tiles.y >= tiles.x {
        return vec2(m, 0);
    }
    let top = nth / tiles.y / BAND * BAND;
    let rows = min(BAND, tiles.x - top);
    let in_band = nth - top * tiles.y;
    return vec2(top + in_band % rows, in_band / rows) * vec2(HEIGHT, WIDTH);
}

// The row and the column in the tile at which a part's ith matrix starts.
fn corner_of(part: u32, i: u32) -> vec2<u32> {
    let first = vec2(part % PARTS / PARTS_ACROSS * DOWN, part % PARTS_ACROSS * ACROSS);
    return (first + vec2(i / ACROSS, i % ACROSS)) * SIDE;
}

// The row of a slice's ith piece, and which piece of that row it is.
fn in_slice(i: u32, row_length: u32) -> vec2<u32> {
    return vec2(i / (row_length / PIECE), i % (row_length / PIECE));
}

// What lies past an edge is zero.
fn fetch(t: u32, tile: vec2<u32>, done: u32, is_inside: bool) -> Share {
    var share = Share();
    let in_pieces = vec2(1, PIECE);
    let a_size = vec2(m, k) / in_pieces;
    for (var j = 0u; j < A_SHARE; j++) {
        let at = vec2(tile.x, done) / in_pieces + in_slice(j * WG + t, DEPTH);
        if is_inside || all(at < a_size) {
            share.a[j] = a[at.x * a_size.y + at.y];
        }
    }
    let b_size = select(vec2(k, n), vec2(n, k), IS_TRANSPOSED) / in_pieces;
    let b_start = select(vec2(done, tile.y), vec2(tile.y, done), IS_TRANSPOSED) / in_pieces;
    for (var j = 0u; j < B_SHARE; j++) {
        let at = b_start + in_slice(j * WG + t, B_ROW);
        if is_inside || all(at < b_size) {
            share.b[j] = b[at.x * b_size.y + at.y];
        }
    }
    return share;
}

// Most slices need no test of an edge.
fn fetch_ahead(t: u32, tile: vec2<u32>, done: u32) -> Share {
    if all(vec3(tile, done) + vec3(HEIGHT, WIDTH, DEPTH) <= vec3(m, n, k)) {
        return fetch(t, tile, done, true);
    }
    return fetch(t, tile, done, false);
}

// A compiler joins the stores of a piece.
fn stage(t: u32, fetched: Share) {
    // Under Vulkan, a parameter that is indexed by a variable lies in memory.
    var share = fetched;
    for (var j = 0u; j < A_SHARE; j++) {
        let at = in_slice(j * WG + t, DEPTH);
        for (var i = 0u; i < PIECE / SLOT; i++) {
            a_slice[at.x * A_PITCH + at.y * (PIECE / SLOT) + i] = slot_of(share.a[j], i);
        }
    }
    for (var j = 0u; j < B_SHARE; j++) {
        let at = in_slice(j * WG + t, B_ROW);
        for (var i = 0u; i < PIECE / SLOT; i++) {
            b_slice[at.x * B_PITCH + at.y * (PIECE / SLOT) + i] = slot_of(share.b[j], i);
        }
    }
}

fn load_left(row: u32, deep: u32) -> Left {
    return coopLoadT<Left>(&a_slice[row * A_PITCH + deep / SLOT], A_PITCH);
}

fn load_right(deep: u32, column: u32) -> Right {
    if IS_TRANSPOSED {
        return coopLoad<Right>(&b_slice[column * B_PITCH + deep / SLOT], B_PITCH);
    }
    return coopLoadT<Right>(&b_slice[deep * B_PITCH + column / SLOT], B_PITCH);
}

// The loops over a part are written out, since NVIDIA's Vulkan driver would otherwise keep it in memory.
fn add_column(sums: ptr<function, Part>, lefts: Lefts, deep: u32, left: u32, j: u32) {
    let right = load_right(deep, left + j * SIDE);
    sums[j] = coopMultiplyAdd(lefts[0], right, sums[j]);
    if DOWN > 1 {
        sums[ACROSS + j] = coopMultiplyAdd(lefts[1], right, sums[ACROSS + j]);
    }
    if DOWN > 2 {
        sums[2 * ACROSS + j] = coopMultiplyAdd(lefts[2], right, sums[2 * ACROSS + j]);
        sums[3 * ACROSS + j] = coopMultiplyAdd(lefts[3], right, sums[3 * ACROSS + j]);
    }
}

fn add_four_columns(sums: ptr<function, Part>, lefts: Lefts, deep: u32, left: u32, j: u32) {
    add_column(sums, lefts, deep, left, j);
    add_column(sums, lefts, deep, left, j + 1);
    add_column(sums, lefts, deep, left, j + 2);
    add_column(sums, lefts, deep, left, j + 3);
}

fn add_step(sums: ptr<function, Part>, corner: vec2<u32>, deep: u32) {
    let rows = corner.x + vec4(0u, 1, 2, 3) % DOWN * SIDE;
    let lefts =
        Lefts(load_left(rows.x, deep), load_left(rows.y, deep), load_left(rows.z, deep), load_left(rows.w, deep));
    add_four_columns(sums, lefts, deep, corner.y, 0);
    if ACROSS > 4 {
        add_four_columns(sums, lefts, deep, corner.y, 4);
    }
    if ACROSS > 8 {
        add_four_columns(sums, lefts, deep, corner.y, 8);
        add_four_columns(sums, lefts, deep, corner.y, 12);
    }
}

fn multiply(t: u32, tile: vec2<u32>, part: u32) -> Part {
    let corner = corner_of(part, 0);
    var sums = Part();
    var share = Share();
    if FETCHES_AHEAD {
        share = fetch(t, tile, 0, false);
    }
    for (var done = 0u; done < k; done += DEPTH) {
        if FETCHES_AHEAD {
            stage(t, share);
            share = fetch_ahead(t, tile, done + DEPTH);
        } else {
            stage(t, fetch(t, tile, done, false));
        }
        workgroupBarrier();
        for (var deep = 0u; deep < DEPTH; deep += SIDE) {
            add_step(&sums, corner, deep);
        }
        workgroupBarrier();
    }
    return sums;
}

fn store_four_sums(ids: Ids, tile: vec2<u32>, part: u32, sums: ptr<function, Part>, i: u32) {
    store_sums(ids, tile, part, sums[i], corner_of(part, i));
    store_sums(ids, tile, part, sums[i + 1], corner_of(part, i + 1));
    store_sums(ids, tile, part, sums[i + 2], corner_of(part, i + 2));
    store_sums(ids, tile, part, sums[i + 3], corner_of(part, i + 3));
}

fn compute_tile(ids: Ids) {
    let tile = tile_of(ids);
    if tile.x >= m {
        return;
    }
    for (var first = 0u; first < PARTS; first += ids.subgroups) {
        let part = first + ids.subgroup;
        var sums = multiply(ids.t, tile, part);
        store_four_sums(ids, tile, part, &sums, 0);
        if DOWN * ACROSS > 4 {
            store_four_sums(ids, tile, part, &sums, 4);
        }
        if DOWN * ACROSS > 8 {
            store_four_sums(ids, tile, part, &sums, 8);
            store_four_sums(ids, tile, part, &sums, 12);
        }
    }
}

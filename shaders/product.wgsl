// A tile of a · b on the matrix units, where a is m × k. It follows pieces.wgsl and matrices.wgsl.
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

const HEIGHT = PARTS / PARTS_ACROSS * DOWN * SIDE;
const WIDTH = PARTS_ACROSS * ACROSS * SIDE;
const B_ROW = select(WIDTH, DEPTH, IS_TRANSPOSED);
const A_PITCH = DEPTH + SPARE;
const B_PITCH = B_ROW + SPARE;
// The pieces of a slice that each invocation copies.
const A_SHARE = HEIGHT * DEPTH / PIECE / WG;
const B_SHARE = DEPTH * WIDTH / PIECE / WG;
const_assert A_SHARE * WG * PIECE == HEIGHT * DEPTH && B_SHARE * WG * PIECE == DEPTH * WIDTH;

@group(0) @binding(1) var<storage, read> a: array<Piece>;
@group(0) @binding(2) var<storage, read> b: array<Piece>;
@group(0) @binding(3) var<uniform> m: u32;
@group(0) @binding(4) var<uniform> n: u32;
@group(0) @binding(5) var<uniform> k: u32;

var<workgroup> a_slice: array<f16, HEIGHT * A_PITCH>;
var<workgroup> b_slice: array<f16, DEPTH * WIDTH / B_ROW * B_PITCH>;

alias Part = array<Sums, DOWN * ACROSS>;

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
fn fetch(t: u32, tile: vec2<u32>, done: u32) -> Share {
    var share = Share();
    let in_pieces = vec2(1, PIECE);
    let a_size = vec2(m, k) / in_pieces;
    for (var j = 0u; j < A_SHARE; j++) {
        let at = vec2(tile.x, done) / in_pieces + in_slice(j * WG + t, DEPTH);
        if all(at < a_size) {
            share.a[j] = a[at.x * a_size.y + at.y];
        }
    }
    let b_size = select(vec2(k, n), vec2(n, k), IS_TRANSPOSED) / in_pieces;
    let b_start = select(vec2(done, tile.y), vec2(tile.y, done), IS_TRANSPOSED) / in_pieces;
    for (var j = 0u; j < B_SHARE; j++) {
        let at = b_start + in_slice(j * WG + t, B_ROW);
        if all(at < b_size) {
            share.b[j] = b[at.x * b_size.y + at.y];
        }
    }
    return share;
}

// The slices hold scalars, which is all that Metal loads a matrix from. A compiler joins these stores.
fn stage(t: u32, share: Share) {
    for (var j = 0u; j < A_SHARE; j++) {
        let at = in_slice(j * WG + t, DEPTH);
        for (var i = 0u; i < PIECE; i++) {
            a_slice[at.x * A_PITCH + at.y * PIECE + i] = number(share.a[j], i);
        }
    }
    for (var j = 0u; j < B_SHARE; j++) {
        let at = in_slice(j * WG + t, B_ROW);
        for (var i = 0u; i < PIECE; i++) {
            b_slice[at.x * B_PITCH + at.y * PIECE + i] = number(share.b[j], i);
        }
    }
}

fn load_right(deep: u32, column: u32) -> Right {
    if IS_TRANSPOSED {
        return coopLoad<Right>(&b_slice[column * B_PITCH + deep], B_PITCH);
    }
    return coopLoadT<Right>(&b_slice[deep * B_PITCH + column], B_PITCH);
}

fn multiply(t: u32, tile: vec2<u32>, part: u32) -> Part {
    let corner = corner_of(part, 0);
    var sums = Part();
    var share = Share();
    if FETCHES_AHEAD {
        share = fetch(t, tile, 0);
    }
    for (var done = 0u; done < k; done += DEPTH) {
        if FETCHES_AHEAD {
            stage(t, share);
            share = fetch(t, tile, done + DEPTH);
        } else {
            stage(t, fetch(t, tile, done));
        }
        workgroupBarrier();
        for (var deep = 0u; deep < DEPTH; deep += SIDE) {
            var lefts: array<Left, DOWN>;
            for (var i = 0u; i < DOWN; i++) {
                lefts[i] = coopLoadT<Left>(&a_slice[(corner.x + i * SIDE) * A_PITCH + deep], A_PITCH);
            }
            for (var j = 0u; j < ACROSS; j++) {
                let right = load_right(deep, corner.y + j * SIDE);
                for (var i = 0u; i < DOWN; i++) {
                    sums[i * ACROSS + j] = coopMultiplyAdd(lefts[i], right, sums[i * ACROSS + j]);
                }
            }
        }
        workgroupBarrier();
    }
    return sums;
}

// out = softmax(q · kᵀ / √WIDTH) · v on the matrix units, for each head of n tokens.
// It follows halves.wgsl, halves_store.wgsl, pieces.wgsl, matrices.wgsl and halves_store_matrix.wgsl.
//
// A workgroup takes some queries of a head through its keys, a slice at a time. A part is one matrix's rows of queries.
// Each row keeps its greatest score so far, and rescales its sums by how much that rises. WGSL gives an invocation no
// element of a matrix, so scores and sums go through `rows`, where a team of invocations works on each row. The
// translator keeps them in registers.

const WIDTH: u32 = 128;
// The keys of a slice. They divide the width.
const KEYS: u32 = 64;
const QUERIES = PARTS * SIDE;
// The invocations that share a row, and the columns of `rows` that each has.
const TEAM = WG / QUERIES;
const SHARE = KEYS / TEAM;
const_assert TEAM * QUERIES == WG && SHARE * TEAM == KEYS && WIDTH % KEYS == 0;
// The score of a key that a query does not see.
const HIDDEN = -1e30;
// Scales a score for `exp2`.
const SCALE = 1.4426950408889634 / sqrt(f32(WIDTH));

const PITCH = WIDTH + SPARE;
const ROW_PITCH = KEYS + SPARE / 2;
const WEIGHT_PITCH = KEYS + SPARE;

@group(0) @binding(1) var<storage, read> q: array<Piece>;
@group(0) @binding(2) var<storage, read> k: array<Piece>;
@group(0) @binding(3) var<storage, read> v: array<Piece>;
// The heads of the whole batch.
@group(0) @binding(4) var<uniform> heads: u32;
@group(0) @binding(5) var<uniform> n: u32;
@group(0) @binding(6) var<uniform> causal: u32;

var<workgroup> queries: array<f16, QUERIES * PITCH>;
var<workgroup> keys: array<f16, KEYS * PITCH>;
var<workgroup> values: array<f16, KEYS * PITCH>;
var<workgroup> rows: array<f32, QUERIES * ROW_PITCH>;
var<workgroup> weights: array<f16, QUERIES * WEIGHT_PITCH>;
// What each invocation tells its team.
var<workgroup> told: array<f32, WG>;

alias Output = array<Sums, WIDTH / SIDE>;

// The ith piece from a token on. Past the head's end its last token repeats, and has no effect on what is stored.
fn piece_at(head: u32, token: u32, i: u32) -> u32 {
    return (head * n + min(token + i / (WIDTH / PIECE), n - 1)) * (WIDTH / PIECE) + i % (WIDTH / PIECE);
}

fn staged_at(i: u32) -> u32 {
    return i / (WIDTH / PIECE) * PITCH + i % (WIDTH / PIECE) * PIECE;
}

// The first of an invocation's elements in a row of this pitch.
fn first_of(t: u32, pitch: u32) -> u32 {
    return t / TEAM * pitch + t % TEAM * SHARE;
}

// Leaves the part's scores in `rows`.
fn score(top: u32) {
    var scores: array<Sums, KEYS / SIDE>;
    for (var deep = 0u; deep < WIDTH; deep += SIDE) {
        let left = coopLoadT<Left>(&queries[top * PITCH + deep], PITCH);
        for (var j = 0u; j < KEYS / SIDE; j++) {
            scores[j] = coopMultiplyAdd(left, coopLoad<Right>(&keys[j * SIDE * PITCH + deep], PITCH), scores[j]);
        }
    }
    for (var j = 0u; j < KEYS / SIDE; j++) {
        coopStoreT(scores[j], &rows[top * ROW_PITCH + j * SIDE], ROW_PITCH);
    }
    workgroupBarrier();
}

fn scale_rows(sums: ptr<function, Output>, t: u32, top: u32, factor: f32) {
    for (var done = 0u; done < WIDTH; done += KEYS) {
        workgroupBarrier();
        for (var j = 0u; j < KEYS / SIDE; j++) {
            coopStoreT(sums[done / SIDE + j], &rows[top * ROW_PITCH + j * SIDE], ROW_PITCH);
        }
        workgroupBarrier();
        for (var c = 0u; c < SHARE; c++) {
            rows[first_of(t, ROW_PITCH) + c] *= factor;
        }
        workgroupBarrier();
        for (var j = 0u; j < KEYS / SIDE; j++) {
            sums[done / SIDE + j] = coopLoadT<Sums>(&rows[top * ROW_PITCH + j * SIDE], ROW_PITCH);
        }
    }
}

// The outputs of the part whose rows start at `top`, among the queries from `first_query` on.
fn attend(t: u32, head: u32, first_query: u32, top: u32) -> Output {
    let last_key = select(n - 1, min(first_query + t / TEAM, n - 1), causal != 0);
    // All the queries see the keys before the first of these, and none sees those from the second on.
    let seen = select(vec2(n), min(first_query + vec2(1, QUERIES), vec2(n)), causal != 0);
    let first = first_of(t, ROW_PITCH);
    var sums = Output();
    var peak = HIDDEN;
    var total = 0.0;
    for (var done = 0u; done < seen.y; done += KEYS) {
        for (var i = t; i < KEYS * WIDTH / PIECE; i += WG) {
            let key = k[piece_at(head, done, i)];
            let value = v[piece_at(head, done, i)];
            for (var j = 0u; j < PIECE; j++) {
                keys[staged_at(i) + j] = slot_of(key, j);
                values[staged_at(i) + j] = slot_of(value, j);
            }
        }
        workgroupBarrier();
        score(top);

        if done + KEYS > seen.x {
            for (var c = 0u; c < SHARE; c++) {
                rows[first + c] = select(HIDDEN, rows[first + c], done + t % TEAM * SHARE + c <= last_key);
            }
        }
        var greatest = peak;
        for (var c = 0u; c < SHARE; c++) {
            greatest = max(greatest, rows[first + c]);
        }
        told[t] = greatest;
        workgroupBarrier();
        for (var other = 1u; other < TEAM; other++) {
            greatest = max(greatest, told[t ^ other]);
        }
        let factor = exp2((peak - greatest) * SCALE);
        peak = greatest;
        total *= factor;
        for (var c = 0u; c < SHARE; c++) {
            let weight = exp2((rows[first + c] - greatest) * SCALE);
            total += weight;
            weights[first_of(t, WEIGHT_PITCH) + c] = f16(weight);
        }

        scale_rows(&sums, t, top, factor);
        for (var deep = 0u; deep < KEYS; deep += SIDE) {
            let left = coopLoadT<Left>(&weights[top * WEIGHT_PITCH + deep], WEIGHT_PITCH);
            for (var j = 0u; j < WIDTH / SIDE; j++) {
                sums[j] = coopMultiplyAdd(left, coopLoadT<Right>(&values[deep * PITCH + j * SIDE], PITCH), sums[j]);
            }
        }
        workgroupBarrier();
    }
    told[t] = total;
    workgroupBarrier();
    for (var other = 1u; other < TEAM; other++) {
        total += told[t ^ other];
    }
    scale_rows(&sums, t, top, 1 / total);
    return sums;
}

@compute @workgroup_size(WG)
fn main(ids: Ids) {
    let tiles = (n + QUERIES - 1) / QUERIES;
    let nth = ids.group.y * ids.groups.x + ids.group.x;
    let head = nth / tiles;
    if head >= heads {
        return;
    }
    // Under a mask the last queries have the most keys, so they start first.
    let first_query = (tiles - 1 - nth % tiles) * QUERIES;
    for (var i = ids.t; i < QUERIES * WIDTH / PIECE; i += WG) {
        let query = q[piece_at(head, first_query, i)];
        for (var j = 0u; j < PIECE; j++) {
            queries[staged_at(i) + j] = slot_of(query, j);
        }
    }
    workgroupBarrier();
    for (var first = 0u; first < PARTS; first += ids.subgroups) {
        let part = first + ids.subgroup;
        let top = part % PARTS * SIDE;
        var sums = attend(ids.t, head, first_query, top);
        for (var j = 0u; j < WIDTH / SIDE; j++) {
            store_matrix(ids, part, sums[j], vec2(head * n + first_query + top, j * SIDE), vec2((head + 1) * n, WIDTH));
        }
    }
}

// out = softmax(q · kᵀ / √WIDTH) · v, for each head of n tokens. It follows halves.wgsl and halves_store.wgsl.
//
// A workgroup takes 64 queries of a head through its keys, 64 at a time, so the scores never leave the chip. Each row
// keeps its greatest score so far, and rescales its sums when that rises. Both products go through slices in workgroup
// memory. An invocation has four rows: eight scores of each, and an eighth of its sums.

// 64 or 128.
const WIDTH: u32 = 128;
const TILE: u32 = 64;
const WG: u32 = 128;
// The invocations that share four rows.
const TEAM: u32 = 8;
// A slice has this much of the width of q and k, or this many rows of v.
const DEPTH: u32 = 32;
// The eights of a row, and those that one invocation sums.
const EIGHTS = WIDTH / 8;
const SHARE = EIGHTS / TEAM;
// The score of a key that a query does not see.
const HIDDEN = -1e30;

@group(0) @binding(1) var<storage, read> q: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read> k: array<vec4<u32>>;
@group(0) @binding(3) var<storage, read> v: array<vec4<u32>>;
// The heads of the whole batch.
@group(0) @binding(4) var<uniform> heads: u32;
@group(0) @binding(5) var<uniform> n: u32;
@group(0) @binding(6) var<uniform> causal: u32;

// This holds in turn the slices of q and k, the values that a team exchanges, and the slices of v.
var<workgroup> slice: array<vec4<f32>, 2 * DEPTH / 4 * TILE>;
const KEYS = DEPTH / 4 * TILE;
// The exponentials of the scores. Vector 8h + i of a row has those of the keys 32h + i + (0, 8, 16, 24).
var<workgroup> weights: array<vec4<f32>, TILE * TILE / 4>;

// The first vector of a token. One past the end repeats the last, and has no effect on what is stored.
fn token(head: u32, nth: u32) -> u32 {
    return (head * n + min(nth, n - 1)) * EIGHTS;
}

fn stage(slot: u32, apart: u32, words: vec4<u32>) {
    let numbers = widen(words);
    slice[slot] = numbers[0];
    slice[slot + apart] = numbers[1];
}

fn staged(slot: u32, apart: u32) -> mat4x4<f32> {
    return mat4x4(slice[slot], slice[slot + apart], slice[slot + 2 * apart], slice[slot + 3 * apart]);
}

fn masked(scores: vec4<f32>, row: u32, first_key: u32) -> vec4<f32> {
    let last = select(n - 1, min(row, n - 1), causal != 0);
    let keys = first_key + vec4<u32>(0, 8, 16, 24);
    return select(vec4<f32>(HIDDEN), scores * inverseSqrt(f32(WIDTH)), keys <= vec4(last));
}

fn scaled_rows(rows: mat4x4<f32>, factors: vec4<f32>) -> mat4x4<f32> {
    return mat4x4(rows[0] * factors.x, rows[1] * factors.y, rows[2] * factors.z, rows[3] * factors.w);
}

fn store_row(head: u32, row: u32, rows: u32, eight: u32, numbers: Eight) {
    if row < rows {
        store(place(head * n + row, 8 * eight, WIDTH), numbers);
    }
}

fn store_four(head: u32, row: u32, rows: u32, eight: u32, low: mat4x4<f32>, high: mat4x4<f32>) {
    store_row(head, row, rows, eight, Eight(low[0], high[0]));
    store_row(head, row + 1, rows, eight, Eight(low[1], high[1]));
    store_row(head, row + 2, rows, eight, Eight(low[2], high[2]));
    store_row(head, row + 3, rows, eight, Eight(low[3], high[3]));
}

@compute @workgroup_size(WG)
fn main(
    @builtin(local_invocation_index) t: u32,
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
) {
    let tiles = (n + TILE - 1) / TILE;
    let nth = group.y * groups.x + group.x;
    let head = min(nth / tiles, heads - 1);
    // Under a mask the last queries have the most keys, so they start first.
    let top = (tiles - 1 - nth % tiles) * TILE;
    let member = t % TEAM;
    let first_row = t / TEAM * 4;

    var peaks = vec4<f32>(HIDDEN);
    var totals = vec4<f32>();
    var sums = array<mat4x4<f32>, 2 * SHARE>();
    let end = select(n, top + TILE, causal != 0);
    // The loops that change the sums test at their ends. With WGSL's checks on, AMD's compiler would otherwise keep a
    // copy of the sums for each of them, and spill.
    for (var left = 0u;; left += TILE) {
        var early = mat4x4<f32>();
        var late = mat4x4<f32>();
        for (var done = 0u; done < EIGHTS; done += DEPTH / 8) {
            for (var j = 0u; j < 2; j++) {
                let eight = t / TILE * 2 + j;
                let slot = 2 * eight * TILE + t % TILE;
                stage(slot, TILE, q[token(head, top + t % TILE) + done + eight]);
                stage(KEYS + slot, TILE, k[token(head, left + t % TILE) + done + eight]);
            }
            workgroupBarrier();
            for (var four = 0u; four < DEPTH / 4; four++) {
                let queries = staged(four * TILE + first_row, 1);
                early = multiply_add(early, queries, transpose(staged(KEYS + four * TILE + member, 8)));
                late = multiply_add(late, queries, transpose(staged(KEYS + four * TILE + member + 32, 8)));
            }
            workgroupBarrier();
        }

        var greatest = peaks;
        for (var i = 0u; i < 4; i++) {
            early[i] = masked(early[i], top + first_row + i, left + member);
            late[i] = masked(late[i], top + first_row + i, left + member + 32);
            let both = max(early[i], late[i]);
            greatest[i] = max(greatest[i], max(max(both.x, both.y), max(both.z, both.w)));
        }
        slice[t] = greatest;
        workgroupBarrier();

        for (var other = 0u; other < TEAM; other++) {
            greatest = max(greatest, slice[t - member + other]);
        }
        let factors = exp(peaks - greatest);
        peaks = greatest;
        totals *= factors;
        for (var j = 0u; j < 2 * SHARE; j++) {
            sums[j] = scaled_rows(sums[j], factors);
        }
        for (var i = 0u; i < 4; i++) {
            let both = Eight(exp(early[i] - peaks[i]), exp(late[i] - peaks[i]));
            totals[i] += dot(both[0] + both[1], vec4(1.0));
            weights[(first_row + i) * 16 + member] = both[0];
            weights[(first_row + i) * 16 + member + 8] = both[1];
        }
        workgroupBarrier();

        for (var done = 0u;; done += DEPTH) {
            for (var j = 0u; j < DEPTH * EIGHTS / WG; j++) {
                let key = (j * WG + t) / EIGHTS;
                stage(2 * key * EIGHTS + t % EIGHTS, EIGHTS, v[token(head, left + done + key) + t % EIGHTS]);
            }
            workgroupBarrier();
            for (var key = 0u;; key++) {
                let at = first_row * 16 + done / 4 + key;
                let p = mat4x4(weights[at], weights[at + 16], weights[at + 32], weights[at + 48]);
                for (var j = 0u; j < 2 * SHARE; j++) {
                    sums[j] = multiply_add(sums[j], p, staged(2 * key * EIGHTS + j * TEAM + member, 16 * EIGHTS));
                }
                if key + 1 == DEPTH / 4 {
                    break;
                }
            }
            workgroupBarrier();
            if done + DEPTH == TILE {
                break;
            }
        }
        if left + TILE >= end {
            break;
        }
    }

    slice[t] = totals;
    workgroupBarrier();
    var all_totals = vec4<f32>();
    for (var other = 0u; other < TEAM; other++) {
        all_totals += slice[t - member + other];
    }
    let rows = select(0, n, nth / tiles < heads);
    for (var j = 0u; j < 2 * SHARE; j++) {
        sums[j] = scaled_rows(sums[j], 1.0 / all_totals);
    }
    store_four(head, top + first_row, rows, member, sums[0], sums[SHARE]);
    if SHARE == 2 {
        store_four(head, top + first_row, rows, TEAM + member, sums[1], sums[2 * SHARE - 1]);
    }
}

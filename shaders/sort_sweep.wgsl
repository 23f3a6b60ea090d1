// One pass of a radix sort that takes a byte at a time, from the lowest, and reads and writes each
// key once a pass (Adinets and Merrill's Onesweep). sort_count.wgsl comes first. n is below 2^31.
//
// A workgroup counts its tile's digits, and publishes the counts. It ranks the keys, and puts them
// in order in workgroup memory. An invocation for each digit then looks back over the earlier tiles,
// adding up their counts until it meets a prefix. That tells where the digit's keys go, and they
// leave in runs.
//
// No workgroup counts on another to make progress. After POLLS looks at a tile that has published
// nothing, it reads that tile and counts it itself. WGSL's atomics order nothing but themselves, so
// a state is one word, with both the flag and the number.
//
// Keys are ranked through workgroup memory, and not by ballots. NVIDIA's Vulkan driver spends three
// votes on a ballot, and some devices have no subgroups.

// At least RADIX, and a multiple of TEAM.
const WG: u32 = 256;
// How many keys an invocation holds: a multiple of 4, up to 28.
const KEYS: u32 = 28;
// How many earlier tiles a digit's invocation looks at together.
const WINDOW: u32 = 4;
const POLLS: u32 = 64;

const RADIX: u32 = 256;
const PASSES: u32 = 4;
const TILE = WG * KEYS;
const FOURS = KEYS / 4;
const_assert 4 * FOURS == KEYS && FOURS <= 7 && TILE < 0x10000;
// A team ranks one stretch of the tile, and has a row of counters to itself.
const TEAM: u32 = 16;
const ROWS = WG / TEAM;
const FAN: u32 = 16;

// A state is SILENT, then 1 more than the tile's count, then PREFIX with where the next tile's keys
// go. So it only rises.
const SILENT: u32 = 0;
const PREFIX: u32 = 0x80000000;

// It starts as zeroes.
struct Chain {
    // Tiles are handed out in order of arrival, so all those before a tile have at least begun.
    @size(128) tickets: array<atomic<u32>, PASSES>,
    // By link, pass and digit. Link 0 is the prefix from the count, and tile i has link i + 1.
    states: array<atomic<u32>>,
}

@group(0) @binding(0) var<storage, read_write> out: array<u32>;
@group(0) @binding(1) var<storage, read> keys: array<u32>;
@group(0) @binding(2) var<storage, read_write> chain: Chain;
@group(0) @binding(3) var<uniform> n: u32;
// The byte that this pass sorts by.
@group(0) @binding(4) var<uniform> place: u32;

// First the rows of counters, and then the keys in order.
var<workgroup> cells: array<atomic<u32>, max(ROWS * RADIX, TILE)>;
// The word after a row is its total.
var<workgroup> tree: array<array<u32, FAN + 1>, RADIX / FAN>;
// For each digit, from a key's index in `cells` to its index in `out`.
var<workgroup> moves: array<u32, RADIX>;
var<workgroup> ticket: u32;
// The last link at which a digit has given up, or 0.
var<workgroup> stuck: atomic<u32>;

var<private> held: array<vec4<u32>, FOURS>;
// Each word has the indices in `cells` of two keys.
var<private> ranks: array<vec2<u32>, FOURS>;

fn digit_of(key: u32) -> u32 {
    return (key >> (8 * place)) % RADIX;
}

fn state_at(link: u32, digit: u32) -> u32 {
    return (link * PASSES + place) * RADIX + digit;
}

// The sum of `amount` over the invocations before t, for t below RADIX.
fn scan_digits(t: u32, amount: u32) -> u32 {
    if t < RADIX {
        tree[t / FAN][t % FAN] = amount;
    }
    workgroupBarrier();
    if t < RADIX / FAN {
        var sum = 0u;
        for (var k = 0u; k < FAN; k++) {
            let term = tree[t][k];
            tree[t][k] = sum;
            sum += term;
        }
        tree[t][FAN] = sum;
    }
    workgroupBarrier();
    var before = tree[t % RADIX / FAN][t % FAN];
    for (var row = 0u; row < RADIX / FAN; row++) {
        before += select(0, tree[row][FAN], row < t / FAN);
    }
    return before;
}

fn clear(rows: u32, t: u32) {
    if t < RADIX {
        for (var row = 0u; row < rows; row++) {
            atomicStore(&cells[row * RADIX + t], 0u);
        }
    }
}

// An invocation's next four keys. The greatest key pads the last tile, and stays at its end.
fn fetch(first: u32, end: u32) -> vec4<u32> {
    let at = first + vec4(0u, 1, 2, 3) * TEAM;
    let i = min(at, vec4(end - 1));
    return select(vec4(~0u), vec4(keys[i.x], keys[i.y], keys[i.z], keys[i.w]), at < vec4(end));
}

fn counter_of(key: u32, t: u32) -> u32 {
    return t / TEAM * RADIX + digit_of(key);
}

// Takes the next free index for each member's key, and keeps the order of those with the same digit.
//
// The lower half of a counter is that index. Each member adds one to it, and its own bit to the upper half. So the
// change in a counter tells which members have the digit.
fn rank(key: u32, t: u32) -> u32 {
    let counter = &cells[counter_of(key, t)];
    let bit = 0x10000u << (t % TEAM);
    let before = atomicLoad(counter);
    workgroupBarrier();
    atomicAdd(counter, bit + 1);
    workgroupBarrier();
    return (before & 0xffff) + countOneBits((atomicLoad(counter) - before) & (bit - 0x10000));
}

fn rank_four(k: u32, t: u32) {
    if k < FOURS {
        let indices = vec4(rank(held[k].x, t), rank(held[k].y, t), rank(held[k].z, t), rank(held[k].w, t));
        ranks[k] = indices.xy | (indices.zw << vec2(16u));
    }
}

fn write_out(i: u32) {
    let key = atomicLoad(&cells[i]);
    out[moves[digit_of(key)] + i] = key;
}

// How far a digit has looked back.
struct Walk {
    // The next link to add.
    link: u32,
    sum: u32,
    is_done: bool,
}

// Goes on until it meets a prefix, or has found POLLS times that the next link is silent.
fn walk_on(start: Walk, digit: u32) -> Walk {
    var walk = start;
    var polls = 0u;
    while !walk.is_done && polls < POLLS {
        var seen: array<u32, WINDOW>;
        for (var k = 0u; k < WINDOW; k++) {
            seen[k] = atomicLoad(&chain.states[state_at(u32(max(i32(walk.link - k), 0)), digit)]);
        }
        for (var k = 0u; k < WINDOW; k++) {
            if seen[k] == SILENT {
                polls++;
                break;
            }
            if seen[k] >= PREFIX {
                walk = Walk(0, walk.sum + (seen[k] - PREFIX), true);
                break;
            }
            walk = Walk(walk.link - 1, walk.sum + (seen[k] - 1), false);
        }
    }
    return walk;
}

// Counts the digits of a silent link's tile into the first row of counters.
fn fall_back(link: u32, t: u32) {
    clear(1, t);
    if t == 0 {
        atomicStore(&stuck, 0u);
    }
    workgroupBarrier();
    for (var i = (link - 1) * TILE + t; i < link * TILE; i += WG) {
        atomicAdd(&cells[digit_of(keys[i])], 1u);
    }
    workgroupBarrier();
}

// Fills `moves`. The tile has `amount` keys of digit t, which begin at `start` in `cells`.
fn look_back(tile: u32, t: u32, amount: u32, start: u32) {
    var walk = Walk(tile, 0, t >= RADIX);
    loop {
        if !walk.is_done {
            walk = walk_on(walk, t);
            if walk.is_done {
                atomicStore(&chain.states[state_at(tile + 1, t)], PREFIX | (walk.sum + amount));
                moves[t] = walk.sum - start;
            } else {
                atomicMax(&stuck, walk.link);
            }
        }
        let silent = workgroupUniformLoad(&stuck);
        if silent == 0 {
            break;
        }
        fall_back(silent, t);
        if !walk.is_done && walk.link == silent {
            let counted = atomicLoad(&cells[t]);
            // This spares others the same, and cannot replace a prefix.
            atomicMax(&chain.states[state_at(silent, t)], counted + 1);
            walk = Walk(silent - 1, walk.sum + counted, false);
        }
    }
}

@compute @workgroup_size(WG)
fn main(@builtin(local_invocation_index) t: u32) {
    if t == 0 {
        ticket = atomicAdd(&chain.tickets[place], 1u);
        atomicStore(&stuck, 0u);
    }
    clear(ROWS, t);
    let tile = workgroupUniformLoad(&ticket);
    // Under Vulkan, each use of a uniform is a load of its own.
    let end = n;
    if tile * TILE >= end {
        return;
    }

    let first = tile * TILE + t / TEAM * TEAM * KEYS + t % TEAM;
    for (var k = 0u; k < FOURS; k++) {
        held[k] = fetch(first + 4 * k * TEAM, end);
    }
    for (var k = 0u; k < FOURS; k++) {
        for (var i = 0u; i < 4; i++) {
            atomicAdd(&cells[counter_of(held[k][i], t)], 1u);
        }
    }
    workgroupBarrier();

    var amount = 0u;
    if t < RADIX {
        for (var r = 0u; r < ROWS; r++) {
            amount += atomicLoad(&cells[r * RADIX + t]);
        }
        atomicStore(&chain.states[state_at(tile + 1, t)], amount + 1);
    }
    let start = scan_digits(t, amount);
    // A counter becomes the index at which its row's keys of that digit begin.
    if t < RADIX {
        var next = start;
        for (var r = 0u; r < ROWS; r++) {
            next += atomicExchange(&cells[r * RADIX + t], next);
        }
    }
    workgroupBarrier();
    // NVIDIA's Vulkan driver would not unroll this as a loop, and the keys would then leave the registers.
    rank_four(0, t);
    rank_four(1, t);
    rank_four(2, t);
    rank_four(3, t);
    rank_four(4, t);
    rank_four(5, t);
    rank_four(6, t);
    look_back(tile, t, amount, start);

    for (var k = 0u; k < FOURS; k++) {
        let indices = vec4(ranks[k] & vec2(0xffffu), ranks[k] >> vec2(16u));
        for (var i = 0u; i < 4; i++) {
            atomicStore(&cells[indices[i]], held[k][i]);
        }
    }
    workgroupBarrier();

    if end - tile * TILE >= TILE {
        for (var k = 0u; k < KEYS; k++) {
            write_out(k * WG + t);
        }
    } else {
        for (var i = t; i < end - tile * TILE; i += WG) {
            write_out(i);
        }
    }
}

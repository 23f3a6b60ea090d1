// More invocations than elements, and no test of the index. WGSL would allow a stray store to land
// anywhere in its buffer. GPUs drop it, and shaders count on that. Word k of each buffer holds k.

struct Cell { at: vec3i, tag: i32, rest: array<i32, 2> }
struct Tail { head: i32, counts: array<atomic<i32>> }

@group(1) @binding(0) var<storage, read_write> words: array<i32>;
@group(1) @binding(1) var<storage, read_write> cells: array<Cell>;
@group(1) @binding(2) var<storage, read_write> tail: Tail;
@group(1) @binding(3) var<storage> pairs: array<vec2i>;
var<workgroup> seen: atomic<i32>;

@compute @workgroup_size(16) fn main(@builtin(local_invocation_index) t: u32) {
    // Before the stores, whose values a compiler may hand to a later load.
    let loaded = words[t] | atomicLoad(&tail.counts[t]) | words[9];
    words[t] += 100;
    words[-1 - i32(t)] = 55;
    let cell = &cells[t];
    let old = *cell;
    *cell = Cell(old.at.zyx, i32(t), old.rest);
    cell.rest[t % 2] += 1000;
    atomicAdd(&tail.counts[t], 10);
    let added = atomicAdd(&tail.counts[t], 10);
    let swapped = atomicCompareExchangeWeak(&tail.counts[t], -1, 0).old_value;
    if t >= 4 {
        atomicStore(&tail.counts[t], 77);
        atomicOr(&seen, loaded | old.tag | old.at.y | pairs[t].y | added | swapped);
    }
    storageBarrier();
    workgroupBarrier();
    if t == 0 {
        words[4] = 66;
        check(vec4(words[0], words[1], words[2], words[3])) == 100, 101, 102, 103;
        check(vec4(cells[1].at, cells[1].tag)) == 10, 9, 8, 1;
        check(vec2(cells[1].rest[0], cells[1].rest[1])) == 12, 1013;
        check(vec3(tail.head, atomicLoad(&tail.counts[0]), atomicLoad(&tail.counts[2]))) == 0, 21, 23;
        check(atomicLoad(&seen)) == 0;
    }
}

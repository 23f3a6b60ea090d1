// An inclusive prefix sum in three passes: sum each block, scan those sums, and scan each block
// from its offset. It is written to be short, and not fast.

const BLOCK = 256u;

@group(0) @binding(0) var<storage, read> values: array<u32>;
@group(0) @binding(1) var<storage, read_write> sums: array<u32>;
// It is added to, so it has to start as zeroes.
@group(0) @binding(2) var<storage, read_write> blocks: array<atomic<u32>>;

var<workgroup> tile: array<u32, BLOCK>;

fn scan_workgroup(t: u32, value: u32) -> u32 {
    var sum = value;
    for (var reach = 1u; reach < BLOCK; reach *= 2) {
        tile[t] = sum;
        workgroupBarrier();
        if t >= reach {
            sum += tile[t - reach];
        }
        workgroupBarrier();
    }
    return sum;
}

@compute @workgroup_size(BLOCK)
fn sum_blocks(@builtin(global_invocation_id) id: vec3u) {
    if id.x < arrayLength(&values) {
        atomicAdd(&blocks[id.x / BLOCK], values[id.x]);
    }
}

// One workgroup, in which each invocation has a run of blocks. Each block gets the sum of those before it.
@compute @workgroup_size(BLOCK)
fn scan_blocks(@builtin(local_invocation_index) t: u32) {
    let run = (arrayLength(&blocks) + BLOCK - 1) / BLOCK;
    let end = min((t + 1) * run, arrayLength(&blocks));
    var own = 0u;
    for (var k = t * run; k < end; k++) {
        own += atomicLoad(&blocks[k]);
    }
    var before = scan_workgroup(t, own) - own;
    for (var k = t * run; k < end; k++) {
        before += atomicExchange(&blocks[k], before);
    }
}

@compute @workgroup_size(BLOCK)
fn scan_values(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) t: u32) {
    let last = arrayLength(&values) - 1;
    let sum = scan_workgroup(t, values[min(id.x, last)]);
    if id.x <= last {
        sums[id.x] = atomicLoad(&blocks[id.x / BLOCK]) + sum;
    }
}

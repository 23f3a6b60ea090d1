// out = the transpose of a, for square, row-major matrices of side n.
//
// A workgroup reads a square tile along its rows, turns it in workgroup memory, and writes it along
// its new rows, so that neighbouring invocations touch neighbouring addresses on both sides.
//
// `by_vectors` is for a side that is a multiple of 4. An invocation turns a 4 × 4 block in its
// registers, and swaps it with its mirror image across the diagonal. `by_elements` takes any side.

// Invocations along each side of a workgroup: a power of two.
const SIDE: u32 = 16;
const TILE = 4 * SIDE;
const WG = SIDE * SIDE;
// Consecutive workgroups take this many tiles down a column of a before they move across. 0 is the whole
// column, which makes the writes the long stretches of memory, and 1 makes the reads so.
const BAND: u32 = 0;

@group(0) @binding(0) var<storage, read_write> out_vectors: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read> a_vectors: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;
@group(0) @binding(3) var<storage, read> a: array<f32>;
@group(0) @binding(4) var<uniform> n: u32;

var<workgroup> blocks: array<array<vec4<f32>, WG>, 4>;
// The spare element of each row puts a column into different banks.
var<workgroup> elements: array<array<f32, TILE + 1>, TILE>;

// The column and the row of a workgroup's tile.
fn tile_of(group: vec3<u32>) -> vec2<u32> {
    const TILES = max(BAND, 1);
    return select(vec2(group.x / TILES, group.y * TILES + group.x % TILES), group.yx, BAND == 0);
}

// The exclusive or puts both a row and a column of blocks into different banks.
fn slot(row: u32, column: u32) -> u32 {
    return row * SIDE + (column ^ row);
}

@compute @workgroup_size(WG)
fn by_vectors(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3<u32>) {
    let pitch = n / 4;
    let own = vec2(t % SIDE, t / SIDE);
    let corner = tile_of(group) * SIDE;

    let source = corner + own;
    if source.x < pitch && source.y < pitch {
        let i = source.y * n + source.x;
        let block = mat4x4(a_vectors[i], a_vectors[i + pitch], a_vectors[i + 2 * pitch], a_vectors[i + 3 * pitch]);
        let turned = transpose(block);
        let mirror = slot(own.x, own.y);
        blocks[0][mirror] = turned[0];
        blocks[1][mirror] = turned[1];
        blocks[2][mirror] = turned[2];
        blocks[3][mirror] = turned[3];
    }
    workgroupBarrier();

    let goal = corner.yx + own;
    if goal.x < pitch && goal.y < pitch {
        for (var row = 0u; row < 4; row++) {
            out_vectors[goal.y * n + row * pitch + goal.x] = blocks[row][slot(own.y, own.x)];
        }
    }
}

@compute @workgroup_size(WG)
fn by_elements(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3<u32>) {
    let corner = tile_of(group) * TILE;
    let x = t % TILE;

    // An index past the edge repeats the last, so that no load waits behind a branch.
    for (var k = 0u; k < 16; k++) {
        let y = t / TILE + k * (WG / TILE);
        elements[y][x] = a[min(corner.y + y, n - 1) * n + min(corner.x + x, n - 1)];
    }
    workgroupBarrier();

    for (var k = 0u; k < 16; k++) {
        let y = t / TILE + k * (WG / TILE);
        if corner.x + y < n && corner.y + x < n {
            out[(corner.x + y) * n + corner.y + x] = elements[x][y];
        }
    }
}

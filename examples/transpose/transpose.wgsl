// Transposes a square matrix through a tile, so that both reads and writes go along rows.

override TILE: u32 = 32;
const ROWS = 8u;

@group(0) @binding(0) var<uniform> side: u32;
@group(0) @binding(1) var<storage, read> a: array<f32>;
@group(0) @binding(2) var<storage, read_write> b: array<f32>;

// The extra column puts a column's elements in different banks.
var<workgroup> tile: array<f32, TILE * (TILE + 1)>;

@compute @workgroup_size(TILE, ROWS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) t: vec3u) {
    let corner = group.xy * TILE;
    for (var row = t.y; row < TILE; row += ROWS) {
        if corner.x + t.x < side && corner.y + row < side {
            tile[row * (TILE + 1) + t.x] = a[(corner.y + row) * side + corner.x + t.x];
        }
    }
    workgroupBarrier();
    for (var row = t.y; row < TILE; row += ROWS) {
        if corner.y + t.x < side && corner.x + row < side {
            b[(corner.x + row) * side + corner.y + t.x] = tile[t.x * (TILE + 1) + row];
        }
    }
}

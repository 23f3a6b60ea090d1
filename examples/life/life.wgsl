// One generation of Conway's game of life, on a board whose edges wrap.

@group(0) @binding(0) var<uniform> side: u32;
@group(0) @binding(1) var<storage, read> now: array<u32>;
@group(0) @binding(2) var<storage, read_write> next: array<u32>;

fn cell(x: u32, y: u32) -> u32 {
    return now[y % side * side + x % side];
}

@compute @workgroup_size(16, 8)
fn advance(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= vec2(side)) {
        return;
    }
    // The nine cells around it, itself included.
    var alive = 0u;
    for (var k = 0u; k < 9; k++) {
        alive += cell(id.x + side - 1 + k % 3, id.y + side - 1 + k / 3);
    }
    next[id.y * side + id.x] = u32(alive == 3 || (alive == 4 && cell(id.x, id.y) == 1));
}

// Buffers in scattered groups, arrays whose length the binding gives, and a uniform of 8 KiB.
// Word k of each buffer holds k.

struct Cell { at: vec3i, tag: i32, rest: i32 }
struct Grid { count: i32, cells: array<Cell> }
struct Tail { head: vec3i, words: array<i32> }
struct Large { first: i32, rows: array<vec4i, 510>, last: vec4i }

@group(3) @binding(7) var<storage> bare: array<i32>;
@group(3) @binding(2) var<storage> triples: array<vec3i>;
@group(0) @binding(9) var<storage, read_write> grid: Grid;
@group(2) @binding(40) var<storage, read> tail: Tail;
@group(2) @binding(5) var<uniform> large: Large;
@group(2) @binding(0) var<uniform> small: vec2i;
@group(0) @binding(4) var<storage, read_write> never_used: array<i32>;

fn cells_in_grid() -> u32 { return arrayLength(&grid.cells); }
fn through_a_call() -> u32 { return cells_in_grid() + u32(small.y); }
fn row(index: i32) -> vec4i { return large.rows[index]; }

@compute @workgroup_size(1) fn main() {
    check(vec4(arrayLength(&bare), arrayLength(&triples), cells_in_grid(), arrayLength(&tail.words))) == 7, 3, 2, 5;
    check(through_a_call()) == 3;
    let words = &tail.words;
    let whole = &grid;
    check(vec2(arrayLength(words), arrayLength(&whole.cells))) == 5, 2;
    check(vec3(bare[arrayLength(&bare) - 1], bare[3], words[n(4)])) == 6, 3, 7;
    check(vec4(triples[n(2)], triples[1][n(1)])) == 8, 9, 10, 5;
    check(vec4(tail.head, tail.words[0])) == 0, 1, 2, 3;
    let cell = grid.cells[n(1)];
    check(vec4(cell.at.xz, cell.tag, cell.rest)) == 12, 14, 15, 16;
    grid.cells[n(0)].at = vec3(-1);
    check(vec4(grid.cells[0].at.xz, grid.cells[0].tag, grid.count)) == -1, -1, 7, 0;
    check(row(n(509))) == 2040, 2041, 2042, 2043;
    check(vec4(large.first, large.rows[n(300)][n(2)], large.last.w, small[n(1)])) == 0, 1206, 2047, 1;
}

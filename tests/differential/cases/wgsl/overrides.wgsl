// Overrides of each type, with an `@id` or without, set or not, as values and as sizes.

override WIDTH: u32 = 1;
override DEPTH = 2;
@id(7) override GAIN: f32;
@id(1200) override OFFSET: i32 = 4;
override FAST: bool = false;
override SLOW = !FAST;
override CELLS = WIDTH * u32(DEPTH);

var<workgroup> tile: array<i32, CELLS>;
var<workgroup> padded: array<vec2i, WIDTH + 1>;
var<workgroup> arrived: atomic<u32>;
var<private> start = OFFSET * 2;

fn amplified(x: f32) -> f32 { return x * GAIN; }

@compute @workgroup_size(WIDTH, 1, DEPTH) fn main(@builtin(local_invocation_index) t: u32) {
    tile[t] = i32(t) + OFFSET;
    if t <= WIDTH { padded[t] = vec2(i32(t)); }
    atomicAdd(&arrived, 1);
    workgroupBarrier();
    if t == 0 {
        check(vec3(atomicLoad(&arrived), CELLS, WIDTH)) == 10, 10, 5;
        check(vec3(tile[CELLS - 1], tile[n(8)], padded[n(5)].y)) == 6, 5, 5;
        check(vec2(FAST, SLOW)) == true, false;
        check(vec3(i32(amplified(f32(n(4)))), start, select(1, 2, FAST))) == 10, -6, 2;
        check(vec3(OFFSET, DEPTH, 1)[n(0)]) == -3;
    }
}

// Each element of `out` pins one rule of WGSL that C does not share. `given` is -7, 2, 0, 33, i32's least.

struct Settings {
    scale: f32,
    shift: vec4<i32>,
    @size(12) float: u32,
    last: i32,
}

override WIDTH: u32 = 2;
const PRIMES = array(2, 3, 5, 7);

@group(0) @binding(0) var<storage, read_write> out: array<i32>;
@group(0) @binding(1) var<storage, read> given: array<i32>;
@group(1) @binding(0) var<uniform> settings: Settings;

var<workgroup> shared_cells: array<i32, WIDTH>;
var<private> written = 0u;

fn put(int: i32) {
    out[written] = int;
    written++;
}

fn double(cell: ptr<function, vec2<i32>>) {
    (*cell)[given[1] - 1] *= 2;
}

@compute @workgroup_size(WIDTH)
fn main(@builtin(local_invocation_index) t: u32) {
    let before = shared_cells[t];
    shared_cells[t] = before + i32(t) + 1;
    workgroupBarrier();
    if t != 0 {
        return;
    }
    put(shared_cells[0] + shared_cells[WIDTH - 1]);

    let least = given[4];
    put(i32(least - 1 > least));
    put(-least);
    put(given[0] / given[2]);
    put(given[0] % given[2]);
    put(least / (given[2] - 1));
    put(given[0] % given[1]);
    put(given[0] << u32(given[3]));
    put(given[0] >> u32(given[3]));

    put(settings.shift.z + i32(settings.float) + settings.last + i32(settings.scale == 0.5));
    let copy = Settings(1, settings.shift.wzyx, 5, 6);
    put(copy.shift[given[1]] * copy.last);

    var cells = PRIMES;
    let kept = cells;
    cells[given[1]] = 0;
    put(kept[given[1]] * 10 + cells[2]);
    var pair = vec2(given[0], given[3]);
    let old = pair.y;
    double(&pair);
    put(pair.y - old);
    let signs = vec4(pair, 0, 1) < vec4(1);
    put(dot(select(vec4(0), vec4(1, 2, 4, 8), signs), vec4(1)) + i32(any(signs) & !all(signs)) * 16);

    var total = 0;
    var k = 0;
    loop {
        if k % 2 == 1 {
            continue;
        }
        total += k;
        continuing {
            let next = k + 1;
            k = next;
            break if next > 7;
        }
    }
    put(total);
    put(i32(arrayLength(&given)));
}

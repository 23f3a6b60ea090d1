// Pointers as `let`s and as parameters, and private variables, of which each invocation has its own.

struct Body { mass: i32, at: vec3i, past: array<i32, 3> }

var<private> count: i32 = 5;
var<private> bodies: array<Body, 2>;
var<private> start: Body = Body(1, vec3(2, 3, 4), array(5, 6, 7));
var<workgroup> tile: array<vec2i, 4>;
@group(1) @binding(0) var<storage, read_write> stored: Body;

fn swap(a: ptr<function, i32>, b: ptr<function, i32>) {
    let held = *a;
    *a = *b;
    *b = held;
}

fn grow(place: ptr<private, i32>, by: i32) -> i32 {
    *place += by;
    return *place;
}

fn fill(row: ptr<function, array<i32, 3>>, first: i32) {
    for (var i = 0; i < 3; i++) { (*row)[i] = first + i; }
}

fn push(body: ptr<function, Body>) {
    body.at[body.mass] += 10;
    pass_on(body);
}

fn pass_on(body: ptr<function, Body>) { (*body).mass++; }
fn scale(v: ptr<function, vec3i>, lane: i32) { v[lane] *= 2; v.x = -v.x; }
fn flip(m: ptr<function, mat2x2f>) { (*m)[1] = -(*m)[0]; }
fn inner(by: i32) { count += by; }
fn outer(by: i32) { inner(by); inner(by); }

@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) t: u32) {
    outer(i32(t));
    bodies[0].mass += i32(t) + 1;
    workgroupBarrier();
    if t != 3 { return; }
    check(vec2(count, bodies[0].mass)) == 11, 4;

    let one = n(1);
    var a = one;
    var b = 2;
    swap(&a, &b);
    check(vec2(a, b)) == 2, 1;
    check(vec2(grow(&count, one), count)) == 12, 12;

    var body = start;
    push(&body);
    check(vec4(body.at, body.mass)) == 2, 13, 4, 2;
    var row: array<i32, 3>;
    fill(&row, n(20));
    body.past = row;
    check(vec4(body.past[0], body.past[1], body.past[2], a)) == 20, 21, 22, 2;
    var at = body.at;
    scale(&at, n(2));
    check(at) == -2, 13, 8;
    var m = mat2x2f(1, 2, 3, 4);
    flip(&m);
    let column = &m[one];
    (*column).y = 6;
    check(m[1]) == -1, 6;

    let whole = &stored;
    let past = &whole.past;
    let same = past;
    *whole = body;
    (*same)[one] = 30;
    *&*&stored.mass += 40;
    check(vec3(stored.mass, stored.past[1], (*past)[2])) == 42, 30, 22;
    let cell = &tile[one];
    cell.y = 8;
    (*cell)[n(0)] = 9;
    check(tile[1]) == 9, 8;
}

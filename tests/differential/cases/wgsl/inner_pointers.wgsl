// Pointer arguments to a member, an element or a column.

struct Body { mass: i32, past: array<i32, 3> }

var<private> bodies: array<Body, 2>;

fn grow(place: ptr<private, i32>, by: i32) { *place += by; }
fn swap(a: ptr<function, i32>, b: ptr<function, i32>) { let held = *a; *a = *b; *b = held; }
fn double(column: ptr<function, vec3f>) { *column *= 2; }

@compute @workgroup_size(1) fn main() {
    grow(&bodies[n(1)].past[n(2)], 7);
    check(vec2(bodies[1].past[2], bodies[0].past[2])) == 7, 0;
    var body = Body(n(1), array(2, 3, 4));
    swap(&body.mass, &body.past[1]);
    check(vec2(body.mass, body.past[1])) == 3, 1;
    var m = mat2x3f(1, 2, 3, 4, 5, 6);
    double(&m[n(1)]);
    check(vec4(m[1], m[0].x)) == 8, 10, 12, 1;
}

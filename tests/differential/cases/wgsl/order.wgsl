// Expressions are evaluated from left to right, once, and see the stores made before them.

var<private> trail: i32;
var<private> x: i32;
var<private> cells: array<i32, 4>;

fn note(digit: i32) -> i32 {
    trail = trail * 10 + digit;
    return digit;
}

fn says(digit: i32, answer: bool) -> bool {
    return note(digit) > 0 && answer;
}

fn taken() -> i32 {
    let all = trail;
    trail = 0;
    return all;
}

fn bump() -> i32 {
    x += 10;
    return 1;
}

fn digits(a: i32, b: i32, c: i32) -> i32 { return 100 * a + 10 * b + c; }

@compute @workgroup_size(1) fn main() {
    let yes = n(1) == 1;
    let no = !yes;
    check(vec2(i32(says(1, no) && says(2, yes)), taken())) == 0, 1;
    check(vec2(i32(says(1, yes) && says(2, yes)), taken())) == 1, 12;
    check(vec2(i32(says(1, yes) || says(2, no)), taken())) == 1, 1;
    check(vec2(i32(says(1, no) || says(2, no)), taken())) == 0, 12;
    check(vec2(i32((says(1, no) && says(2, yes)) || (says(3, yes) && says(4, yes))), taken())) == 1, 134;
    check(vec2(i32(says(1, no) & says(2, yes)), taken())) == 0, 12;
    check(vec2(i32(says(1, yes) | says(2, no)), taken())) == 1, 12;
    check(vec2(note(1) - note(2) * note(3), taken())) == -5, 123;
    check(vec2(digits(note(3), note(2), note(1)), taken())) == 321, 321;
    check(vec2(select(note(1), note(2), says(3, yes)), taken())) == 2, 123;
    check(vec2(array(note(4), note(5))[note(1)], taken())) == 5, 451;
    _ = note(7);
    note(8);
    check(taken()) == 78;

    // The place comes before the value, and a compound assignment works it out once.
    cells[note(1)] = note(2);
    check(vec2(cells[1], taken())) == 2, 12;
    cells[note(1)] += note(3);
    check(vec2(cells[1], taken())) == 5, 13;
    cells[note(1)]++;
    check(vec2(cells[1], taken())) == 6, 1;

    x = n(1);
    check(x + bump()) == 2;
    check(bump() + x) == 22;
    check(vec3(x, bump(), x)) == 21, 1, 31;

    // A `let` is a value, however late it is used.
    var a = n(1);
    var b = n(2);
    let before = a;
    let sum = a + b;
    a = b;
    b = before;
    check(vec3(a, b, sum + a)) == 2, 1, 5;
    let snapshot = cells;
    let index = b;
    let place = &cells[b];
    b = 3;
    *place = 9;
    check(vec3(snapshot[index], cells[1], cells[3])) == 6, 9, 0;

    // The whole value is read before any of it is stored.
    var v = vec3(n(1), n(2), n(3));
    v = v.zxy;
    check(v) == 3, 1, 2;
    v = vec3(v.y, v.x, v.x + v.y);
    check(v) == 1, 3, 4;
    var pair = array(n(1), n(2));
    pair = array(pair[1], pair[0]);
    check(vec2(pair[0], pair[1])) == 2, 1;
    var m = mat2x2(f32(n(1)), 2.0, 3.0, 4.0);
    m = m * m;
    check(vec4(m[0], m[1])) == 7, 10, 15, 22;
    m = transpose(m);
    check(vec4(m[0], m[1])) == 7, 15, 10, 22;
}

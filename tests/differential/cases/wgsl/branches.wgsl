// `if` and `switch`, and the statements that leave them.

fn signed_cases(x: i32) -> i32 {
    var r = 0;
    switch x {
        case 1, 2, 3: { r = 10; }
        default: { r = 20; }
        case -1: { r = 30; }
        case 4: {}
        case -2147483648, 2147483647: { return 40; }
        case 5: {
            r = 50;
            if x > 0 { break; }
            r = 51;
        }
    }
    return r + 1;
}

fn unsigned_cases(x: u32) -> i32 {
    const LAST = 0xffffffffu;
    switch x {
        case 0u { return 1; }
        case 7u, default, 9u { return 2; }
        case LAST, 0x80000000u { return 3; }
    }
}

fn only_default(x: i32) -> i32 {
    switch x { default { return x + 1; } }
}

fn nested(x: i32, y: i32) -> i32 {
    var r = 0;
    switch x {
        case 0 {
            switch y {
                case 0 { r = 1; break; }
                default { r = 2; }
            }
            r += 10;
        }
        default { r = 100; }
    }
    return r;
}

// `break` leaves the switch, and `continue` the iteration.
fn in_a_loop(count: i32) -> i32 {
    var r = 0;
    for (var i = 0; i < count; i++) {
        switch i {
            case 0 { continue; }
            case 1 { break; }
            case 2 {
                switch count { default { if r > 0 { continue; } } }
                r += 5000;
            }
            case 3 {
                loop { r += 100; break; }
                r += 1000;
            }
            default { r += 10; }
        }
        r += 1;
    }
    return r;
}

fn graded(x: i32) -> i32 {
    if x < 0 { return 1; } else if x == 0 {} else if x < 10 {
        if x < 5 { return 2; }
    } else { return 3; }
    return 4;
}

var<private> reached: i32;

fn leaves_early(x: i32) {
    reached = 1;
    if x > 0 { return; }
    reached = 2;
}

@compute @workgroup_size(1) fn main() {
    check(vec4(signed_cases(n(1)), signed_cases(n(2)), signed_cases(n(3)), signed_cases(n(4)))) == 11, 11, 11, 1;
    check(vec3(signed_cases(n(0)), signed_cases(n(-1)), signed_cases(n(5)))) == 21, 31, 51;
    check(vec2(signed_cases(n(-2147483648)), signed_cases(n(2147483647)))) == 40, 40;
    check(vec4(unsigned_cases(u32(n(0))), unsigned_cases(u32(n(7))), unsigned_cases(u32(n(8))), unsigned_cases(u32(n(9))))) == 1, 2, 2, 2;
    check(vec2(unsigned_cases(u32(n(-1))), unsigned_cases(u32(n(-2147483648))))) == 3, 3;
    check(only_default(n(6))) == 7;
    check(vec3(nested(n(0), n(0)), nested(n(0), n(1)), nested(n(1), n(0)))) == 11, 12, 100;
    check(in_a_loop(n(5))) == 1113;
    check(vec4(graded(n(-1)), graded(n(0)), graded(n(3)), graded(n(7)))) == 1, 4, 2, 4;
    check(graded(n(10))) == 3;
    leaves_early(n(1));
    check(reached) == 1;
    leaves_early(n(0));
    check(reached) == 2;
    if n(0) == 0 { return; }
    checked[0] = -1;
}

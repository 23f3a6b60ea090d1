// Every form of loop, and what `continue`, `continuing` and `break if` see.

fn first_square_above(limit: i32) -> i32 {
    for (var i = 0; ; i++) {
        loop {
            if i * i > limit { return i; }
            break;
        }
    }
    return -1;
}

var<private> calls: i32;

fn counted(value: i32) -> i32 {
    calls++;
    return value;
}

@compute @workgroup_size(1) fn main() {
    var sum = 0;
    for (var i = n(0); i < n(6); i++) {
        if i == 2 { continue; }
        if i == 5 { break; }
        sum += i;
    }
    check(sum) == 8;

    var steps = 0;
    var x = n(27);
    while x != 1 {
        if x % 2 == 0 { x /= 2; } else { x = 3 * x + 1; }
        steps++;
    }
    check(steps) == 111;
    while n(0) > 0 { steps = 0; }
    check(steps) == 111;

    // `continuing` runs after `continue` and not after `break`, and sees the body's names.
    var i = n(0);
    var trail = 0;
    loop {
        let doubled = 2 * i;
        var mark = 1;
        if i == 1 { continue; }
        if i == 3 { break; }
        mark = 2;
        continuing {
            trail = trail * 100 + doubled * 10 + mark;
            i++;
        }
    }
    check(vec2(i, trail)) == 3, 22142;

    // `break if` comes after the rest of `continuing`, but a `let` keeps its earlier value.
    var j = n(0);
    loop { continuing { j++; break if j >= 3; } }
    check(j) == 3;
    j = n(0);
    loop {
        let done = j >= 3;
        if j == 1 { continue; }
        continuing { j++; break if done; }
    }
    check(j) == 4;

    // A loop inside `continuing` has its own `break` and `continue`.
    var total = 0;
    var k = n(0);
    loop {
        if k == 1 { continue; }
        total += 100;
        continuing {
            for (var m = 0; m < 9; m++) {
                if m == 0 { continue; }
                if m == 3 { break; }
                total += m;
            }
            k++;
            break if k == 3;
        }
    }
    check(total) == 209;

    // A variable starts afresh in each iteration.
    var seen = 0;
    for (var round = 0; round < n(3); round++) {
        var zeroed: i32;
        var five = 5;
        var pair: array<i32, 2>;
        seen += zeroed + five + pair[round % 2];
        zeroed = 100;
        five = 1000;
        pair = array(10000, 10000);
    }
    check(seen) == 15;

    var pairs = 0;
    for (var row = 0; row < n(4); row++) {
        for (var column = 0; column < n(4); column++) {
            if column > row { break; }
            if column == 1 { continue; }
            pairs++;
        }
        if row == 2 { continue; }
        pairs += 10;
    }
    check(pairs) == 37;

    for (var c = counted(0); c < counted(3); c += counted(1)) { continue; }
    check(calls) == 8;
    check(first_square_above(n(50))) == 8;

    // A counter that wraps ends its loop.
    var laps = 0;
    for (var w = n(2147483645); w > 0; w++) { laps++; }
    check(laps) == 3;
}

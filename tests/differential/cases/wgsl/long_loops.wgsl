// Loops that a whole workgroup goes round for a while, and then only some of it.

var<private> asked: i32;
var<workgroup> sums: array<atomic<i32>, 4>;

fn ask(limit: i32) -> bool {
    asked++;
    return asked < limit;
}

@compute @workgroup_size(24) fn main(@builtin(local_invocation_index) index: u32) {
    let t = i32(index);
    var sum = vec2(0, 1);
    for (var k = t; k < n(100) && sum.x < 150; k += 24) { sum = vec2(sum.x + k, sum.y * 2); }
    atomicAdd(&sums[0], sum.x * sum.y);

    // A condition with an effect is worked out once a pass.
    while ask(n(3) + t % 2) { atomicAdd(&sums[1], t); }
    atomicAdd(&sums[1], 1000 * asked);

    var nested = 0;
    for (var row = 0; row < 3; row++) {
        // All come in on the first pass, and fewer later.
        if t >= 5 * row {
            for (var column = 0; column < n(4) + t / 8; column++) { nested += row + column * t; }
        } else {
            nested -= 7;
        }
    }
    atomicAdd(&sums[2], nested * t);

    for (var round = 0; round < n(2); round++) {
        var left = n(5) + round * (t % 3);
        while left > 0 { left -= 2; atomicAdd(&sums[3], left + t); }
        workgroupBarrier();
    }
    if t == 0 {
        check(vec4(atomicLoad(&sums[0]), atomicLoad(&sums[1]), atomicLoad(&sums[2]), atomicLoad(&sums[3]))) == 83808, 84696, 175535, 1964;
    }
}

// Loops that the C dialect runs in strips. It follows strips_common.wgsl.

fn fold(sum: ptr<function, u32>, word: u32) -> u32 {
    if word % 4 == 0 { return 1; }
    *sum = *sum * 3 + word;
    if word % 4 == 1 { *sum ^= 5; return 2; }
    return 3;
}

fn loops(t: u32, x: u32, y: u32) {
    workgroupBarrier();

    // More accumulators than registers, from vectors that are shared and vectors that are side by side.
    var block: array<vec4u, 5>;
    for (var round = 0u; round < N / 6; round++) {
        for (var k = 0u; k < 3; k++) { // In strips.
            for (var row = 0u; row < 5; row++) { block[row] += table[y * 16 + row + round + k] * quads[16 * k + x]; }
        }
        workgroupBarrier();
    }
    keep(0, dot(block[t % 5], vec4u(1, 3, 5, 7)));

    // Signed indices that lie in variables, a stride of 4, and a difference.
    var column = i32(t) % 16;
    var row = i32(t) / 16;
    var signed = 0;
    for (var k = 1; k <= i32(n); k++) { // In strips.
        signed = signed * 3 - i32(table[k * 64 + column * 4 - 1] ^ table[row]);
    }
    keep(1, u32(signed));

    // A stride that is no power of two, and members of a struct.
    var down = 0u;
    for (var k = 0u; k < N; k++) { // In strips.
        down = down * 3 + padded[x][k] + records[x + k].pair.y * records[k].tag;
    }
    keep(2, down);

    // Accumulators that read each other, a test at the end, and a counter that outlives the loop.
    var a = t;
    var b = 1u;
    var steps = 0u;
    loop { // In strips.
        let next = a + b + given[steps + t];
        a = b;
        b = next;
        if steps + 3 >= N { break; }
        steps += 2;
    }
    keep(3, a * 7 + b + steps);

    // Branches that lanes take apart, in a call and around it, and a flag that is carried.
    var folded = t;
    var is_odd = false;
    for (var k = 0u; k < N && k != n; k++) { // In strips.
        let kind = fold(&folded, table[k * 64 + t]);
        if kind == 2 || is_odd { folded += kind; } else if kind == 3 { folded >>= 1; }
        is_odd = is_odd != (folded % 2 == 1);
    }
    keep(4, folded + u32(is_odd));

    // Floats, which stay whole numbers.
    var floats = vec2f();
    for (var k = N; k > 0; k--) { // In strips.
        let small = f32(table[k + t] % 16);
        floats = vec2(fma(small, f32(k), floats.x), max(floats.y, abs(small * 2 - f32(x))));
    }
    keep(5, u32(floats.x) * 64 + u32(floats.y));

    // From the sixth pass on, a load is out of range and behind a condition. The original loop does those passes.
    var guarded = 0u;
    var passes = 0u;
    for (; passes < n; passes++) { // In strips.
        let at = 700 + passes * 60 + t;
        guarded *= 3;
        if at < 1024 { guarded += given[at]; }
    }
    keep(6, guarded + passes);

    // A loop that only some rounds come to, and one that takes no pass.
    var rare = t;
    for (var round = 0u; round < N / 4; round++) {
        if round != 1 {
            for (var k = 0u; k < 5 * round; k++) { rare = rare * 3 + table[k + x]; } // In strips.
        }
    }
    keep(7, rare);

    // The index wraps below zero in the first pass, where it is not used.
    var wrapped = 0u;
    for (var k = 0u; k < N; k++) { // In strips.
        if k + t > 0 { wrapped = wrapped * 3 + table[k + t - 1]; }
    }
    keep(8, wrapped);
}

// Loops that look as if the C dialect could run them in strips, and that it must not. It follows strips_common.wgsl.

fn loops(t: u32, x: u32, y: u32) {
    workgroupBarrier();

    var uneven = 0u;
    for (var k = 0u; k < N + t % 3; k++) { uneven = uneven * 3 + table[k + t]; }
    keep(0, uneven);

    var some = 0u;
    if t % 3 == 0 {
        for (var k = 0u; k < N; k++) { some = some * 3 + table[k + t]; }
    }
    keep(1, some);

    // Each pass reads what the one before it stored.
    keep(2, 1);
    var stored = 0u;
    for (var k = 0u; k < N; k++) {
        stored += out[128 + t];
        out[128 + t] = stored + table[k + t];
    }

    // The index is consecutive in the first round only, though the variable has a single store.
    var moving = 0u;
    var moved = 0u;
    for (var round = 0u; round < N / 4; round++) {
        moving += t;
        for (var k = 0u; k < N; k++) { moved = moved * 3 + table[k + moving]; }
    }
    keep(3, moved);

    // The value is named before its variable's only store.
    var late = u32(t % 2 == 0);
    var unset = 0u;
    let early = unset + late;
    unset = t;
    var named = 0u;
    for (var k = 0u; k < N; k++) { named = named * 3 + table[k + early]; }
    keep(4, named + unset);

    // Lanes carry into the quotient, and wrap in the remainder.
    var carried = 0u;
    for (var k = 0u; k < N; k++) { carried = carried * 3 + table[(t + k) / 16] + table[(t + k) % 16]; }
    keep(5, carried);

    // Half of the dividends are negative.
    var negative = 0u;
    for (var k = 0; k < i32(N); k++) { negative = negative * 3 + table[k + 2 + (i32(t) - 32) / 16]; }
    keep(6, negative);

    // The divisor is 0 in a pass that does not divide.
    var divided = t;
    for (var k = 0u; k < N; k++) {
        if k > 0 { divided = divided * 3 + table[k + t] + N / k; }
    }
    keep(7, divided);

    // The last pass changes one accumulator and not the other.
    var before = t;
    var after = 0u;
    for (var k = 0u;; k++) {
        before = before * 3 + table[k + t];
        if k == N { break; }
        after += before;
    }
    keep(8, before ^ after);

    // What is uniform changes between its uses, in a loop with a barrier and two exits.
    var shared_sum = 1u;
    var own = t;
    loop {
        own = own * 3 + shared_sum;
        shared_sum += n;
        if shared_sum > 100 { break; }
        workgroupBarrier();
        own += shared_sum;
        shared_sum *= 2;
        if shared_sum % 7 == 0 { break; }
    }
    keep(9, own + shared_sum);
}

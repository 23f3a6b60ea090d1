// Subgroup operations in every place that control flow has. Each takes a value that is the same in
// all invocations, so the results show only who came by, and not how subgroups are formed.

struct Found { at: vec2i, turn: mat2x2f }

var<workgroup> sums: array<atomic<i32>, 4>;

fn same(value: i32) -> i32 { return subgroupMax(n(value)); }

fn first_multiple(start: i32, step: i32) -> Found {
    for (var k = start; ; k += same(1)) {
        switch k % step {
            case 0 { return Found(vec2(k, same(2)), mat2x2f(1, 2, 3, 4)); }
            case 1, 2 { continue; }
            default { if same(0) == 0 { break; } k = 1000; }
        }
    }
    return Found();
}

fn pair(t: i32, count: ptr<function, i32>) -> vec2i {
    if t % 2 == 0 && same(1) == 1 { return vec2(same(3), 0); }
    *count += same(5);
    return vec2(0, same(4));
}

@compute @workgroup_size(40) fn main(@builtin(local_invocation_index) index: u32) {
    let t = i32(index);
    let found = first_multiple(t, 5);
    atomicAdd(&sums[0], found.at.x + found.at.y * i32(found.turn[1].x));

    var count = 0;
    atomicAdd(&sums[1], dot(pair(t, &count), vec2(1, 10)));
    atomicAdd(&sums[1], count);

    var laps = 0;
    loop {
        for (var k = 0; k < t % 3; k++) {
            if k == 1 { break; }
            atomicAdd(&sums[2], same(1));
        }
        continuing {
            laps += same(1);
            break if laps > t % 4 * same(1);
        }
    }
    atomicAdd(&sums[3], laps);
    workgroupBarrier();
    if t == 0 {
        check(vec4(atomicLoad(&sums[0]), atomicLoad(&sums[1]), atomicLoad(&sums[2]), atomicLoad(&sums[3]))) == 1100, 960, 65, 100;
    }
}

// 96 invocations update the same atomics, of type T, and none of their updates is lost.

struct Counters { padding: u32, sum: atomic<T>, more: array<atomic<T>, 7> }

@group(1) @binding(0) var<storage, read_write> in_storage: Counters;
var<workgroup> in_workgroup: Counters;
var<workgroup> tickets: array<i32, 96>;
var<workgroup> handed_on: atomic<i32>;

@compute @workgroup_size(96) fn main(@builtin(local_invocation_index) t: u32) {
    let mine = T(n(i32(t)));
    let bit = T(1) << (t % 20);
    if t == 0 {
        atomicStore(&COUNTERS.more[1], T(1000));
        atomicStore(&COUNTERS.more[3], T(0xffffff));
    }
    workgroupBarrier();
    storageBarrier();
    tickets[u32(atomicAdd(&COUNTERS.sum, T(1)))] = 1;
    atomicSub(&COUNTERS.more[0], mine);
    atomicMin(&COUNTERS.more[1], mine + T(5));
    atomicMax(&COUNTERS.more[2], mine);
    atomicAnd(&COUNTERS.more[3], ~bit);
    atomicXor(&COUNTERS.more[4], bit);
    atomicAdd(&handed_on, i32(atomicExchange(&COUNTERS.more[5], mine)));
    loop {
        let old = atomicLoad(&COUNTERS.more[6]);
        if atomicCompareExchangeWeak(&COUNTERS.more[6], old, old + mine).exchanged { break; }
    }
    workgroupBarrier();
    storageBarrier();
    if t == 0 {
        var distinct = 0;
        for (var i = 0; i < 96; i++) { distinct += tickets[i]; }
        check(vec2(i32(atomicLoad(&COUNTERS.sum)), distinct)) == 96, 96;
        check(T(0) - atomicLoad(&COUNTERS.more[0])) == 4560;
        check(vec2(atomicLoad(&COUNTERS.more[1]), atomicLoad(&COUNTERS.more[2]))) == 5, 95;
        check(vec2(atomicLoad(&COUNTERS.more[3]), atomicLoad(&COUNTERS.more[4]))) == 0xf00000, 0xffff;
        check(atomicLoad(&handed_on) + i32(atomicLoad(&COUNTERS.more[5]))) == 4560;
        check(atomicLoad(&COUNTERS.more[6])) == 4560;
    }
}

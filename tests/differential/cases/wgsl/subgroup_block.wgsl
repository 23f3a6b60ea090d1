// naga gives a workgroup of several dimensions no subgroup ids, so each subgroup's first invocation
// reports for it. Together they count every invocation once.

var<workgroup> total: atomic<u32>;
var<workgroup> members: atomic<u32>;

@compute @workgroup_size(8, 3, 2) fn main(@builtin(local_invocation_index) t: u32) {
    let sum = subgroupAdd(t);
    let votes = dot(countOneBits(subgroupBallot(true)), vec4(1));
    if subgroupExclusiveAdd(1u) == 0 {
        atomicAdd(&total, sum);
        atomicAdd(&members, votes);
    }
    workgroupBarrier();
    if t == 0 {
        check(vec2(atomicLoad(&total), atomicLoad(&members))) == 1128, 48;
    }
}

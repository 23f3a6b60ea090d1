// out = x / √(mean(x²) + EPSILON) · gain, for each of n rows. It follows halves.wgsl and halves_store.wgsl.
//
// A team of invocations sums the squares of one row, and then reads the row again, which a cache still holds.

const WG: u32 = 256;
// A power of two, up to WG.
const TEAM: u32 = 256;
const EPSILON = 1e-6;

@group(0) @binding(1) var<storage, read> x: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read> gain: array<vec4<u32>>;
@group(0) @binding(3) var<uniform> n: u32;
@group(0) @binding(4) var<uniform> row_length: u32;

var<workgroup> sums: array<f32, WG>;

fn x_at(at: Place) -> Eight {
    return widen(joined(x[at.head], x[at.tail], at));
}

@compute @workgroup_size(WG)
fn main(
    @builtin(local_invocation_index) t: u32,
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
) {
    let row = (group.y * groups.x + group.x) * (WG / TEAM) + t / TEAM;
    let member = t % TEAM;
    let end = select(0, row_length, row < n);

    var sum = 0.0;
    for (var column = 8 * member; column < end; column += 8 * TEAM) {
        let xs = x_at(place(row, column, row_length));
        sum += dot(xs[0], xs[0]) + dot(xs[1], xs[1]);
    }
    sums[t] = sum;
    workgroupBarrier();
    for (var apart = TEAM / 2; apart > 0; apart /= 2) {
        if member < apart {
            sums[t] += sums[t + apart];
        }
        workgroupBarrier();
    }

    let scale = inverseSqrt(sums[t - member] / f32(row_length) + EPSILON);
    for (var column = 8 * member; column < end; column += 8 * TEAM) {
        let at = place(row, column, row_length);
        let xs = x_at(at) * scale;
        let in_gain = place(0, column, row_length);
        let gains = widen(joined(gain[in_gain.head], gain[in_gain.tail], in_gain));
        store(at, Eight(xs[0] * gains[0], xs[1] * gains[1]));
    }
}

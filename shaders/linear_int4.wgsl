// out = x · wᵀ, for one row of x in f16, and n rows of w in int4. It follows halves.wgsl and halves_store.wgsl.
//
// A workgroup walks along eight rows of w, 16 bytes to an invocation. The arithmetic has to keep up with the memory, so
// a weight takes a mask, a product and at most a subtraction. A group's scale is applied to its sum. The next weights
// are fetched while these are multiplied.

const WG: u32 = 32;
// Whether the device keeps subnormal numbers in an FMA, which WGSL does not promise.
const HAS_SUBNORMALS: bool = false;
const GROUP: u32 = 128;
// The weights in a vector of w.
const RUN: u32 = 32;

@group(0) @binding(1) var<storage, read> x: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read> w: array<vec4<u32>>;
@group(0) @binding(3) var<storage, read> scales: array<u32>;
@group(0) @binding(5) var<uniform> n: u32;
@group(0) @binding(6) var<uniform> k: u32;

var<workgroup> partial_sums: array<Eight, WG>;

// Four rows of w: a word of each in each vector, and their scales.
struct Runs {
    words: array<vec4<u32>, 4>,
    scales: vec4<f32>,
}

fn scale_at(i: u32) -> f32 {
    return widen_pair(scales[i / 2] >> (i % 2 * 16)).x;
}

// A row or a run past the edge repeats the last, and its result is not used.
fn fetch(top: u32, run: u32) -> Runs {
    let at = min(top + vec4(0u, 1, 2, 3), vec4(n - 1)) * (k / RUN) + min(run, k / RUN - 1);
    let a = w[at.x];
    let b = w[at.y];
    let c = w[at.z];
    let d = w[at.w];
    let group = at / (GROUP / RUN);
    return Runs(
        array(vec4(a.x, b.x, c.x, d.x), vec4(a.y, b.y, c.y, d.y), vec4(a.z, b.z, c.z, d.z), vec4(a.w, b.w, c.w, d.w)),
        vec4(scale_at(group.x), scale_at(group.y), scale_at(group.z), scale_at(group.w)),
    );
}

// The nibble at this bit of each word, less 8. Under the right exponent it reads as an f32 that is a power of two more.
// With no exponent it is a subnormal f32, of 2^(bit - 149) times the nibble, and `add_runs` does the rest.
fn nibbles(words: vec4<u32>, bit: u32) -> vec4<f32> {
    let bits = words & vec4(15u << bit);
    if HAS_SUBNORMALS {
        return bitcast<vec4<f32>>(bits);
    }
    // k % RUN is zero. An instruction has room for one constant, so the mask would take two if both were known.
    let power = (150 - bit) << 23;
    return bitcast<vec4<f32>>(bits | vec4(power - k % RUN)) - (bitcast<f32>(power) + 8);
}

// These bring every product with a subnormal nibble to 2^-49 of its worth.
const FACTORS = select(vec4(1f), vec4(0x1p100f, 0x1p96f, 0x1p92f, 0x1p88f), HAS_SUBNORMALS);

fn add_four(sums: vec4<f32>, xs: vec4<f32>, words: vec4<u32>) -> vec4<f32> {
    let weights = mat4x4(nibbles(words, 0), nibbles(words, 4), nibbles(words, 8), nibbles(words, 12));
    return add_products(sums, xs * FACTORS, weights);
}

fn add_eight(sums: vec4<f32>, xs: Eight, words: vec4<u32>) -> vec4<f32> {
    return add_four(add_four(sums, xs[0], words), xs[1], words >> vec4(16u));
}

fn add_runs(sums: Eight, run: u32, upper: Runs, lower: Runs) -> Eight {
    var unscaled = Eight();
    var total_x = 0.0;
    for (var word = 0u; word < 4; word++) {
        let xs = widen(x[4 * run + word]);
        unscaled = Eight(add_eight(unscaled[0], xs, upper.words[word]), add_eight(unscaled[1], xs, lower.words[word]));
        total_x += dot(xs[0] + xs[1], vec4(1f));
    }
    if HAS_SUBNORMALS {
        unscaled = unscaled * 0x1p49f - Eight(vec4(8 * total_x), vec4(8 * total_x));
    }
    return Eight(fma(unscaled[0], upper.scales, sums[0]), fma(unscaled[1], lower.scales, sums[1]));
}

@compute @workgroup_size(WG)
fn main(
    @builtin(local_invocation_index) t: u32,
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
) {
    let top = (group.y * groups.x + group.x) * 8;
    var sums = Eight();
    var next = array(fetch(top, t), fetch(top + 4, t));
    for (var run = t; run < k / RUN; run += WG) {
        let these = next;
        if run + WG < k / RUN {
            next = array(fetch(top, run + WG), fetch(top + 4, run + WG));
        }
        sums = add_runs(sums, run, these[0], these[1]);
    }

    for (var apart = WG / 2; apart > 0; apart /= 2) {
        if t >= apart && t < 2 * apart {
            partial_sums[t] = sums;
        }
        workgroupBarrier();
        if t < apart {
            sums += partial_sums[t + apart];
        }
    }
    if t == 0 {
        store(place(0, top, n), sums);
    }
}

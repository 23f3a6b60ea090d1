// out = softmax(q · kᵀ / √width) · v, for one query a head over a cache of n tokens.
// It follows halves.wgsl and halves_store.wgsl.
//
// `attend` cuts the cache into splits, so that even one sequence fills a GPU. A workgroup reads a split once for up to
// four queries that share its head. A team of invocations takes one key at a time, each member eight of its numbers,
// and keeps a softmax of its own. `combine` then merges the splits of each query.

// A power of two from 8 up, and at least an eighth of the width.
const TEAM: u32 = 16;
const WG: u32 = 128;
const TEAMS = WG / TEAM;
// The invocations of `combine`: a power of two from TEAM up.
const COMBINERS: u32 = 256;
// The keys that a team takes between two barriers.
const KEYS: u32 = 8;
// Whether keys and values go through workgroup memory, where the translator can copy them ahead. It needs ALIGNED.
const IS_STAGED: bool = false;
// The greatest score of no keys. A key past the end has twice this, and so no weight.
const NO_PEAK = -1e30;
const LOG2_E = 1.4426950408889634;

// Eight sums of values, each value weighted by exp2(score - peak), and the total of those weights.
struct Part {
    sums: Eight,
    peak: f32,
    total: f32,
}

@group(0) @binding(1) var<storage, read> q: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read> k: array<vec4<u32>>;
@group(0) @binding(3) var<storage, read> v: array<vec4<u32>>;
// One for each query, split and member.
@group(0) @binding(4) var<storage, read_write> parts: array<Part>;

struct Sizes {
    // The heads of the cache in the whole batch, and the queries that share each.
    kv_heads: u32,
    sharing: u32,
    n: u32,
    width: u32,
    splits: u32,
    split_keys: u32,
}
@group(0) @binding(5) var<uniform> sizes: Sizes;

// Each lane of these two is for one query. After the last keys, they hold each invocation's eight vectors of sums, and
// each team's peaks and totals.
var<workgroup> partial_scores: array<vec4<f32>, 8 * WG>;
var<workgroup> scores: array<vec4<f32>, KEYS * TEAMS>;
var<workgroup> staged_keys: array<vec4<u32>, select(1, KEYS * WG, IS_STAGED)>;
var<workgroup> staged_values: array<vec4<u32>, select(1, KEYS * WG, IS_STAGED)>;
var<workgroup> exchanged: array<Part, COMBINERS>;

fn merged(a: Part, b: Part) -> Part {
    let peak = max(a.peak, b.peak);
    let factors = exp2(vec2(a.peak, b.peak) - peak);
    return Part(a.sums * factors.x + b.sums * factors.y, peak, a.total * factors.x + b.total * factors.y);
}

// A key past the end repeats the last.
fn in_cache(head: u32, key: u32, t: u32) -> Place {
    return place(head * sizes.n + min(key, sizes.n - 1), t % TEAM * 8, sizes.width);
}

fn stage(head: u32, done: u32, t: u32) {
    for (var i = 0u; i < KEYS; i++) {
        let key = head * sizes.n + min(done + i * TEAMS + t / TEAM, sizes.n - 1);
        let at = key * (sizes.width / 8) + t % TEAM;
        if t % TEAM < sizes.width / 8 {
            staged_keys[i * WG + t] = k[at];
            staged_values[i * WG + t] = v[at];
        } else {
            staged_keys[i * WG + t] = vec4(0u);
            staged_values[i * WG + t] = vec4(0u);
        }
    }
    workgroupBarrier();
}

@compute @workgroup_size(WG)
fn attend(
    @builtin(local_invocation_index) t: u32,
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
) {
    let nth = group.y * groups.x + group.x;
    let fours = (sizes.sharing + 3) / 4;
    let split = nth / fours % sizes.splits;
    let is_spare = nth / fours / sizes.splits >= sizes.kv_heads;
    let head = min(nth / fours / sizes.splits, sizes.kv_heads - 1);
    let first_query = head * sizes.sharing + nth % fours * 4;
    let last_query = (head + 1) * sizes.sharing - 1;

    var queries: array<Eight, 4>;
    for (var j = 0u; j < 4; j++) {
        let at = place(min(first_query + j, last_query), t % TEAM * 8, sizes.width);
        queries[j] = widen(joined(q[at.head], q[at.tail], at)) * (LOG2_E * inverseSqrt(f32(sizes.width)));
    }
    let low = transpose(mat4x4(queries[0][0], queries[1][0], queries[2][0], queries[3][0]));
    let high = transpose(mat4x4(queries[0][1], queries[1][1], queries[2][1], queries[3][1]));

    var peaks = vec4<f32>(NO_PEAK);
    var totals = vec4<f32>();
    var sums = array<Eight, 4>();
    let end = min((split + 1) * sizes.split_keys, sizes.n);
    for (var done = split * sizes.split_keys; done < end; done += KEYS * TEAMS) {
        if IS_STAGED {
            stage(head, done, t);
        }
        var values: array<vec4<u32>, KEYS>;
        for (var i = 0u; i < KEYS; i++) {
            var key: Eight;
            if IS_STAGED {
                key = widen(staged_keys[i * WG + t]);
                values[i] = staged_values[i * WG + t];
            } else {
                let at = in_cache(head, done + i * TEAMS + t / TEAM, t);
                key = widen(joined(k[at.head], k[at.tail], at));
                values[i] = joined(v[at.head], v[at.tail], at);
            }
            partial_scores[i * WG + t] = add_products(add_products(vec4f(), key[0], low), key[1], high);
        }
        workgroupBarrier();

        if t < KEYS * TEAMS {
            var score = vec4<f32>();
            for (var member = 0u; member < TEAM; member++) {
                // Neighbours start at different members, and so in different banks.
                score += partial_scores[t * TEAM + (t + member) % TEAM];
            }
            scores[t] = select(vec4<f32>(2 * NO_PEAK), score, done + t < end);
        }
        workgroupBarrier();

        var greatest = peaks;
        for (var i = 0u; i < KEYS; i++) {
            greatest = max(greatest, scores[i * TEAMS + t / TEAM]);
        }
        let factors = exp2(peaks - greatest);
        peaks = greatest;
        totals *= factors;
        sums = array(sums[0] * factors.x, sums[1] * factors.y, sums[2] * factors.z, sums[3] * factors.w);
        for (var i = 0u; i < KEYS; i++) {
            let p = exp2(scores[i * TEAMS + t / TEAM] - peaks);
            let value = widen(values[i]);
            totals += p;
            sums = array(sums[0] + value * p.x, sums[1] + value * p.y, sums[2] + value * p.z, sums[3] + value * p.w);
        }
    }

    workgroupBarrier();
    for (var j = 0u; j < 4; j++) {
        partial_scores[2 * j * WG + t] = sums[j][0];
        partial_scores[(2 * j + 1) * WG + t] = sums[j][1];
    }
    if t % TEAM == 0 {
        scores[t / TEAM] = peaks;
        scores[TEAMS + t / TEAM] = totals;
    }
    workgroupBarrier();
    // A team merges all the teams' parts of one query.
    for (var j = t / TEAM; j < 4 && first_query + j <= last_query && !is_spare; j += TEAMS) {
        var part = Part(Eight(), NO_PEAK, 0);
        for (var team = 0u; team < TEAMS; team++) {
            let at = 2 * j * WG + team * TEAM + t % TEAM;
            let its_sums = Eight(partial_scores[at], partial_scores[at + WG]);
            part = merged(part, Part(its_sums, scores[team][j], scores[TEAMS + team][j]));
        }
        parts[((first_query + j) * sizes.splits + split) * TEAM + t % TEAM] = part;
    }
}

@compute @workgroup_size(COMBINERS)
fn combine(
    @builtin(local_invocation_index) t: u32,
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
) {
    let query = group.y * groups.x + group.x;
    let splits = select(0, sizes.splits, query < sizes.kv_heads * sizes.sharing);
    var part = Part(Eight(), NO_PEAK, 0);
    for (var at = t; at < splits * TEAM; at += COMBINERS) {
        part = merged(part, parts[query * splits * TEAM + at]);
    }
    for (var apart = COMBINERS / 2; apart >= TEAM; apart /= 2) {
        if t >= apart && t < 2 * apart {
            exchanged[t] = part;
        }
        workgroupBarrier();
        if t < apart {
            part = merged(part, exchanged[t + apart]);
        }
    }
    if t < TEAM && splits > 0 {
        store(place(query, 8 * t, sizes.width), part.sums * (1.0 / part.total));
    }
}

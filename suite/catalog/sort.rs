//! `sort`: n random keys, into another tensor in rising order.

use super::common::*;

/// A sum of hashes, which does not depend on the order. No two keys have the same hash, so one wrong key always changes
/// the sum, and several leave it the same one time in about 2^64.
fn fingerprint(keys: impl Iterator<Item = u32>) -> u64 {
    const SEED: u64 = 0xF196;
    keys.map(|key| scramble(SEED, key.into())).fold(0, u64::wrapping_add)
}

/// The fingerprint of the output, which fails unless its keys rise.
fn fingerprint_if_sorted(outputs: &mut dyn Outputs, n: u64) -> Result<u64, Stop> {
    let parts = check::each_block(outputs, ("out", n), |first, mut before: u32, keys| {
        for (index, &key) in (first..).zip(keys) {
            if key < before {
                return Err(Stop::Wrong(format!("out[{index}] is {key}, after {before}")));
            }
            before = key;
        }
        Ok(fingerprint(keys.iter().copied()))
    })?;
    Ok(parts.into_iter().fold(0, u64::wrapping_add))
}

fn problem(case: &Case) -> Result<Problem> {
    let (n, keys) = (case.n(), Words::new(case.seed));
    let tensors = [keys.input("keys", n), Tensor::output("out", Element::U32, [n])];
    let parts = check::blocks(n).map(move |block| fingerprint(block.map(|index| keys.at(index))));
    let expected = LazyCell::new(move || parts.reduce(|| 0, u64::wrapping_add));
    Ok(Problem::new(tensors, [Work::Items(n as f64)], move |outputs| {
        if fingerprint_if_sorted(outputs, n)? != *expected {
            return Err(Stop::Wrong("out is in order, but its keys are not those of the input".into()));
        }
        Ok(Accuracy::EXACT)
    }))
}

// Both variants are radix sorts. One kernel counts the digits, and then a sweep for each byte moves the keys.
const COUNT: wgsl::File = wgsl::file!("sort_count");
const SWEEP: wgsl::File = wgsl::file!("sort_sweep");
const PTX_SWEEP: Kernel = Kernel { module: native::ptx!("generated/sort"), threads: RADIX, tile: [36 * RADIX] };
const PTX_COUNT: Kernel = Kernel { threads: 512, ..PTX_SWEEP };

const RADIX: u64 = 256;

/// The tensor that each sweep reads, and the one that it writes. The input is left as it is.
const SWEEPS: [(&str, &str); 4] = [("keys", "spare"), ("spare", "out"), ("out", "spare"), ("spare", "out")];

/// The words at the start of the chain, which hold the counters that hand out tiles.
const TICKET_WORDS: u64 = 32;

/// This many workgroups fill the largest GPU. More would only contend, since each adds its counts to the same words.
const MOST_COUNTING_WORKGROUPS: u64 = 2048;

/// This is well above a look-back that has to count one earlier tile for each other core of a large CPU.
const SWEEP_ITERATIONS: u64 = 1 << 15;

/// Adds a spare tensor, and the chain in which tiles publish their counts. Gives the step that clears the chain.
fn add_scratch(case: &Case, tiles: u64, plan: &mut dyn PlanBuilder) -> Result<Step> {
    // A word of the chain has a flag, and an index up to n.
    let n = case.n_up_to((1 << 31) - 1, "the kernel counts with 31 bits")?;
    plan.scratch("spare", Element::U32, n)?;
    plan.scratch("chain", Element::U32, TICKET_WORDS + (tiles + 1) * SWEEPS.len() as u64 * RADIX)?;
    plan.zero("chain")
}

fn count_digits(n: u64, plan: &dyn PlanBuilder) -> Result<Step> {
    let rounds = n.div_ceil(4 * RADIX);
    let workgroups = rounds.div_ceil(8).min(MOST_COUNTING_WORKGROUPS);
    // Each of a vector's four keys has a loop over its bytes.
    let pass = Pass::new(COUNT.shader(), 32 * (rounds.div_ceil(workgroups) + 1));
    pass.tensors(&["keys", "chain"]).count("n", n).dispatch(plan, [workgroups])
}

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let device = plan.device();
    let [size, keys] = match device.id.api {
        // An emulator gains nothing from a large tile, and pays for all of one however few the keys are.
        _ if device.kind == Kind::Emulated => [256, 4],
        // NVIDIA's driver gives a multiprocessor 64 KiB of workgroup memory, and one large tile does best in that.
        Api::Vulkan if device.limits.workgroup_bytes >= 48 << 10 && device.limits.workgroup_size >= 512 => [512, 20],
        _ => [256, 28],
    };
    let (n, size, keys) = (case.n(), plan.constant("WG", size), plan.constant("KEYS", keys));
    let tiles = n.div_ceil(size * keys);
    let shader = SWEEP.set("WG", size).set("KEYS", keys).set("WINDOW", plan.constant("WINDOW", 4));
    let mut steps = vec![add_scratch(case, tiles, plan)?, count_digits(n, plan)?];
    for (byte, (from, to)) in (0..).zip(SWEEPS) {
        let sweep = Pass::new(shader.clone(), SWEEP_ITERATIONS).bind("keys", from).bind("out", to).tensors(&["chain"]);
        steps.push(sweep.count("n", n).count("place", byte).dispatch(plan, wgsl::grid(tiles))?);
    }
    Ok(steps)
}

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let ([tiles], n) = (PTX_SWEEP.grid([case.n()]), case.n() as u32);
    let mut steps = vec![add_scratch(case, tiles, plan)?];
    let counting_blocks = tiles.min(4 * native::multiprocessors(plan));
    steps.push(PTX_COUNT.launch(plan, "count", &["chain", "keys"], [Argument::value(n)], [counting_blocks])?);
    for (byte, (from, to)) in (0_u32..).zip(SWEEPS) {
        steps.push(PTX_SWEEP.launch(plan, "sweep", &[to, from, "chain"], [n, byte].map(Argument::value), [tiles])?);
    }
    Ok(steps)
}

/// A sort goes over its keys many times, so it gets fewer elements than a bandwidth benchmark.
fn default_n(scale: Scale, _: &Case) -> Vec<u64> {
    vec![match scale.kind {
        Kind::Emulated => 1 << 15,
        Kind::Cpu if scale.is_quick => 1 << 20,
        _ => scale.elements(Element::U32) / 4,
    }]
}

pub(super) fn benchmark() -> Benchmark {
    let tunables: &[Tunable] = &[("WG", &[256, 384, 512]), ("KEYS", &[12, 20, 28]), ("WINDOW", &[4, 8])];
    Benchmark {
        summary: "n random keys, into another array in rising order",
        counted: "n keys",
        axes: vec![Axis::size(default_n), Axis::types(&[Element::U32])],
        variants: vec![
            Variant::wgsl(&[COUNT, SWEEP], portable).tuning(tunables),
            Variant::native(&[PTX_SWEEP.module], ptx),
            Variant::cub(|_| Algorithm::Sort, ["keys", "out"]),
        ],
        ..Benchmark::new("sort", Group::Algorithms, RowKind::Algorithm, problem)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_keys_out_of_order_are_found_anywhere_and_so_are_errors_that_keep_the_order_and_the_sum() {
        let sort = problem(&Case::of_counts([("n", check::BATCH + 3)])).unwrap();
        let mut keys: Vec<_> = (0..check::BATCH + 3).map(|index| Words::new(Seed(0)).at(index)).collect();
        keys.par_sort_unstable();
        sort.check.judge(&mut keys).unwrap();
        for at in [1, check::BLOCK, check::BATCH as usize] {
            keys.swap(at - 1, at);
            assert!(
                matches!(sort.check.judge(&mut keys), Err(Stop::Wrong(why)) if why.starts_with(&format!("out[{at}] ")))
            );
            keys.swap(at - 1, at);
        }
        (keys[0], keys[1]) = (keys[0] - 1, keys[1] + 1);
        assert!(matches!(sort.check.judge(&mut keys), Err(Stop::Wrong(why)) if why.contains("not those of the input")));
    }
}

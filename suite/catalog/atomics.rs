//! `atomics`: the rate of 32-bit atomic adds, from one contended counter to many.
//!
//! In iteration k, invocation i adds its amount to counter i + 256 k, modulo the number of counters.

use super::common::*;

const ADDRESSES: &str = "addresses";
const SPACE: &str = "space";
const WORKGROUP: &str = "workgroup";

/// How many counters an invocation moves on in each iteration. A subgroup's adds stay within whole cache lines.
const STEP: u64 = 256;

/// The most counters that fit in workgroup memory.
const MOST_LOCAL: u64 = 4096;

/// Each iteration adds what the first did, to counters further on. The totals of 2k iterations are thus those of k
/// plus the same rotated by k steps, and the host's work does not grow with n · iterations.
fn reference(n: u64, amounts: Words, addresses: u64, iterations: u64) -> Vec<u32> {
    let len = addresses as usize;
    let add_rotated = |totals: &mut [u32], more: &[u32], steps: u64| {
        let (wrapped, ahead) = totals.split_at_mut((steps * STEP) as usize % len);
        ahead.iter_mut().chain(wrapped).zip(more).for_each(|(total, &more)| *total = total.wrapping_add(more));
    };
    let once: Vec<_> = (0..addresses).map(|at| words::sum((at..n).step_by(len).map(|i| amounts.at(i)))).collect();
    let (mut totals, mut done) = (once.clone(), 1);
    for bit in (0..iterations.ilog2()).rev() {
        let half = totals.clone();
        add_rotated(&mut totals, &half, done);
        done *= 2;
        if iterations >> bit & 1 == 1 {
            add_rotated(&mut totals, &once, done);
            done += 1;
        }
    }
    totals
}

fn problem(case: &Case) -> Result<Problem> {
    let (n, addresses, iterations) = (case.n(), case.count(ADDRESSES), case.count(ITERATIONS));
    // A large GPU makes about 10^9 adds a second to one counter, and a system resets a GPU that is busy for long.
    let most = addresses.min(16) << 30;
    if n.saturating_mul(iterations) > most {
        return Err(Error::Unsupported(format!("with {addresses} counters, the limit is {most} adds")));
    }
    let amounts = Words::odd(case.seed);
    let tensors = [amounts.input("amounts", n), Tensor::output("counters", Element::U32, [addresses])];
    let work = [Work::Operations(n as f64 * iterations as f64)];
    let totals = move || reference(n, amounts, addresses, iterations);
    Ok(Problem::new(tensors, work, check::against("counters", 0.0, totals)))
}

const SHADER: wgsl::File = wgsl::file!("atomics");

/// Clearing the counters is timed with the adds.
fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<[Step; 2]> {
    let (n, addresses, iterations) = (case.n(), case.count(ADDRESSES), case.count(ITERATIONS));
    let (size, is_local) = (wgsl::workgroup_size(plan), case.word(SPACE) == WORKGROUP);
    if is_local && addresses > MOST_LOCAL {
        return Err(Error::Unsupported(format!("in workgroup memory the limit is {ADDRESSES} = {MOST_LOCAL}")));
    }
    let pass = Pass::new(SHADER.set("WG", size), iterations + 2 * MOST_LOCAL / size + 3)
        .entry(if is_local { "in_workgroup" } else { "in_storage" })
        .tensors(&["counters", "amounts"])
        .count("n", n)
        .count(ADDRESSES, addresses)
        .count(ITERATIONS, iterations)
        .count("step", STEP % addresses);
    Ok([plan.zero("counters")?, pass.dispatch(plan, wgsl::grid(n.div_ceil(size)))?])
}

/// Rates differ a thousandfold, so the size follows the number of counters that can be added to at once.
fn default_n(scale: Scale, case: &Case) -> Vec<u64> {
    let addresses = case.count(ADDRESSES);
    let on_a_large_gpu = match case.word(SPACE) == WORKGROUP {
        true if addresses > MOST_LOCAL => return Vec::new(),
        true => (addresses << 18).clamp(1 << 19, 1 << 22),
        false => (addresses << 9).clamp(1 << 13, 1 << 20),
    };
    vec![scale.by_kind(on_a_large_gpu, on_a_large_gpu / 8, 1 << 11)]
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "n invocations add to `addresses` 32-bit counters, in storage or workgroup memory",
        counted: "n * iterations OP",
        axes: vec![
            Axis::size(default_n),
            Axis::types(&[Element::U32]),
            Axis::words(SPACE, &["storage", WORKGROUP]),
            // With one counter, some drivers merge a subgroup's adds, and there is little contention left to see.
            Axis::counts(ADDRESSES, [1, 1 << 28], &[2, 256, 1 << 20]),
            Axis::amounts(ITERATIONS, [1, 1 << 16], &[256]),
        ],
        variants: vec![Variant::wgsl(&[SHADER], portable).tuning(&[wgsl::ANY_WORKGROUP])],
        ..Benchmark::new("atomics", Group::Memory, RowKind::Operation, problem)
    }
}

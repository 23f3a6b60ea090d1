//! `scan`: the inclusive prefix sums of n words, which can take as little memory traffic as a copy.

use fearless_simd::{Level, dispatch};

use super::common::*;

/// Whether each sum is the one before it plus its term. The loop has no branch, so that it is vectorised.
#[inline(always)]
fn rises_by_its_terms(terms: Words, first: u64, before: u32, sums: &[u32]) -> bool {
    let mut all = sums[0].wrapping_sub(before) == terms.at(first);
    for (at, (sum, before)) in sums[1..].iter().zip(sums).enumerate() {
        all &= sum.wrapping_sub(*before) == terms.at(first + 1 + at as u64);
    }
    all
}

/// If every step from 0 is right, so is every sum, and the host needs no scan of its own.
fn check_steps(outputs: &mut dyn Outputs, n: u64, terms: Words) -> Verdict {
    let level = Level::new();
    check::each_block(outputs, ("out", n), |first, mut before: u32, sums| {
        if !dispatch!(level, _ => rises_by_its_terms(terms, first, before, sums)) {
            for (index, &sum) in (first..).zip(sums) {
                before = before.wrapping_add(terms.at(index));
                check::one(|| format!("out[{index}]"), sum.into(), before.into(), 0.0)?;
            }
        }
        Ok(())
    })?;
    Ok(Accuracy::EXACT)
}

fn problem(case: &Case) -> Result<Problem> {
    let (n, terms) = (case.n(), Words::odd(case.seed));
    let tensors = [terms.input("a", n), Tensor::output("out", Element::U32, [n])];
    Ok(Problem::new(tensors, [Work::Bytes(8.0 * n as f64)], move |outputs| check_steps(outputs, n, terms)))
}

const SHADER: wgsl::File = wgsl::file!("scan");
const PTX: Kernel = Kernel { module: native::ptx!("generated/scan"), threads: 256, tile: [8192] };

/// The words at the start of the chain, which hold the counter that hands out tiles.
const TICKET_WORDS: u64 = 32;

/// This is well above a look-back that has to sum one earlier tile for each other core of a large CPU.
const LOOP_ITERATIONS: u64 = 1 << 15;

/// Adds the chain in which tiles publish their sums, two words each, and gives the step that clears it.
fn add_chain(tiles: u64, plan: &mut dyn PlanBuilder) -> Result<Step> {
    plan.scratch("chain", Element::U32, TICKET_WORDS + 2 * tiles)?;
    plan.zero("chain")
}

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<[Step; 2]> {
    let (n, size, vectors) = (case.n(), wgsl::workgroup_size(plan), plan.constant("VECTORS", 8));
    let grid = wgsl::grid(n.div_ceil(4 * vectors * size));
    let shader = SHADER.set("WG", size).set("VECTORS", vectors).set("WINDOW", plan.constant("WINDOW", 64));
    let scan = Pass::new(shader, LOOP_ITERATIONS).tensors(&["out", "a", "chain"]).count("n", n);
    Ok([add_chain(grid[0] * grid[1], plan)?, scan.dispatch(plan, grid)?])
}

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<[Step; 2]> {
    let [tiles] = PTX.grid([case.n()]);
    let clear = add_chain(tiles, plan)?;
    Ok([clear, PTX.launch(plan, "scan", &["out", "a", "chain"], [Argument::value(case.n())], [tiles])?])
}

pub(super) fn benchmark() -> Benchmark {
    let size =
        Axis::size(|scale, _| vec![if scale.kind == Kind::Emulated { 1 << 20 } else { scale.elements(Element::U32) }]);
    let tunables: &[Tunable] = &[("WG", &[256, 512]), ("VECTORS", &[4, 8, 12, 16]), ("WINDOW", &[32, 64])];
    Benchmark {
        summary: "out[i] = a[0] + ... + a[i]",
        counted: "2n elements",
        axes: vec![size, Axis::types(&[Element::U32])],
        variants: vec![
            Variant::wgsl(&[SHADER], portable).tuning(tunables),
            Variant::native(&[PTX.module], ptx),
            Variant::cub(|_| Algorithm::Scan, ["a", "out"]),
        ],
        ..Benchmark::new("scan", Group::Algorithms, RowKind::Algorithm, problem)
    }
}

#[test]
fn a_term_that_is_lost_where_two_parts_of_the_check_meet_is_found() {
    let (n, terms) = (check::BATCH + 3, Words::odd(Seed(0)));
    let check_without = |lost: u64| {
        let mut sums = words::prefix_sums((0..n).map(|at| if at == lost { 0 } else { terms.at(at) })).split_off(1);
        check_steps(&mut sums, n, terms)
    };
    check_without(n).unwrap();
    for lost in [0, check::BLOCK as u64, check::BATCH] {
        assert!(matches!(check_without(lost), Err(Stop::Wrong(why)) if why.starts_with(&format!("out[{lost}] "))));
    }
}

//! `cache`: read bandwidth against the size of the working set.
//!
//! The variants have nothing to tune. Other constants would change which loads hit, and a search would pick those
//! that flatter.

mod problem;
mod simd;

use problem::{READS, ROW, RUN, extent, problem};

use super::common::*;

const SHADER: wgsl::File = wgsl::file!("cache");

const READS_ON_A_LARGE_GPU: u64 = 1 << 31;

/// Makes the step that sums some runs over a working set into the named tensor.
type Reader = fn(len: u64, runs: u64, sums: &'static str, &dyn PlanBuilder) -> Result<Step>;

/// An untimed pass fills the caches first. Its sums go elsewhere, so that they cannot pass for the timed ones.
fn primed(case: &Case, plan: &mut dyn PlanBuilder, read: Reader) -> Result<Step> {
    let (len, runs) = extent(case)?;
    let one_pass = len.div_ceil(RUN);
    plan.scratch("primed", Element::U32, one_pass)?;
    plan.untimed(Phase::BeforeSample, vec![read(len, one_pass, "primed", plan)?]);
    read(len, runs, "sums", plan)
}

fn portable(len: u64, runs: u64, sums: &'static str, plan: &dyn PlanBuilder) -> Result<Step> {
    let pass = Pass::new(SHADER.shader(), RUN / ROW + 32).bind("sums", sums).tensors(&["a"]);
    pass.count("vectors", len / 4).count("runs", runs).count("step", ROW % len / 4).dispatch(plan, wgsl::grid(runs))
}

fn simd(_: u64, runs: u64, sums: &'static str, plan: &dyn PlanBuilder) -> Result<Step> {
    plan.call(&["a"], &[sums], simd::kernel(runs))
}

/// The default sweep, in elements. Its steps are finer where first and last caches tend to end, and even the quick
/// sweep has two sizes within most caches.
pub(super) fn working_sets(scale: Scale, _: &Case) -> Vec<u64> {
    let kib: &[u64] = if scale.is_quick { &[8, 16, 32, 128, 256] } else { &[8, 16, 32, 64, 128, 192, 256, 512] };
    let mib: &[u64] = match scale.is_quick {
        true => &[2, 4, 16, 64, 128, 256, 512],
        false => &[1, 2, 4, 8, 16, 24, 32, 48, 64, 128, 256, 512, 1024],
    };
    let most = match (scale.kind, scale.cache_bytes) {
        (Kind::Emulated, _) => scale.tensor_bytes.min(8 << 20),
        // A quick run's tensors may be too near the size of the last cache to stand for memory.
        (_, Some(cache)) if scale.is_quick => (2 * scale.tensor_bytes).min((4 * cache).next_power_of_two()),
        (_, cache) => scale.tensor_bytes.min(cache.map_or(0, |cache| 8 * cache).max(512 << 20)),
    };
    let bytes = kib.iter().map(|kib| kib << 10).chain(mib.iter().map(|mib| mib << 20));
    bytes.filter(|&bytes| bytes <= most).map(|bytes| bytes / 4).collect()
}

/// Enough reads to keep the first cache busy for far longer than a launch takes.
fn default_reads(scale: Scale, _: &Case) -> Vec<u64> {
    vec![match (scale.kind, scale.is_quick) {
        (Kind::Discrete, _) => READS_ON_A_LARGE_GPU,
        (Kind::Integrated, _) | (Kind::Cpu, false) => 1 << 28,
        (Kind::Cpu, true) => 1 << 26,
        (Kind::Emulated, _) => 1 << 22,
    }]
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "read bandwidth, with a working set of n 32-bit elements",
        counted: "`reads` elements, rounded up to whole passes",
        axes: vec![
            Axis::size(working_sets),
            Axis::types(&[Element::U32]),
            Axis::amounts(READS, [1, 1 << 33], &[READS_ON_A_LARGE_GPU]).by_device(default_reads),
        ],
        variants: vec![
            Variant::wgsl(&[SHADER], |case, plan| primed(case, plan, portable)),
            Variant::simd(include_str!("simd.rs"), |case, plan| primed(case, plan, simd)),
        ],
        is_warm: true,
        ..Benchmark::new("cache", Group::Memory, RowKind::CacheBandwidth, problem)
    }
}

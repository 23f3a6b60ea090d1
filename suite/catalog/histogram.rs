//! `histogram`: how often each value occurs among n bytes, which takes an atomic add for every byte.

use fearless_simd::{Level, dispatch};

use super::common::*;

const BINS: usize = 256;

/// Writes the input from index `first` on, which is a multiple of 8.
fn fill(stream: u64, first: u64, bytes: &mut [u8]) {
    dispatch!(Level::new(), _ => words::fill_bytes(first, bytes, |index| scramble(stream, index)));
}

fn reference(n: u64, stream: u64) -> [u64; BINS] {
    let blocks = check::blocks(n).map(|block| {
        let (bytes, mut counts) = (&mut [0; check::BLOCK][..(block.end - block.start) as usize], [0; BINS]);
        fill(stream, block.start, bytes);
        bytes.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
        counts
    });
    blocks.reduce(|| [0; BINS], |some, more| std::array::from_fn(|bin| some[bin] + more[bin]))
}

fn problem(case: &Case) -> Result<Problem> {
    let (n, stream) = (case.n(), case.seed.stream(0));
    let bytes = Contents::in_parts(Element::U8, move |first, bytes| fill(stream, first, bytes));
    let tensors = [Tensor::input("a", [n], bytes), Tensor::output("bins", Element::U32, [BINS as u64])];
    let counts = move || reference(n, stream).map(|count| count as f64).to_vec();
    Ok(Problem::new(tensors, [Work::Bytes(n as f64)], check::against("bins", 0.0, counts)))
}

const SHADER: wgsl::File = wgsl::file!("histogram");

/// The blocks are persistent, and a thread takes 64 bytes of each tile.
const PTX: Kernel = Kernel { module: native::ptx!("generated/histogram"), threads: 1024, tile: [64 * 1024] };

/// A workgroup clears and adds up thousands of counters, so it takes at least this many tiles to make that worthwhile.
const LEAST_TILES: u64 = 4;

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<[Step; 2]> {
    let (n, size, copies) = (case.n(), wgsl::workgroup_size(plan), plan.constant("COPIES", 32));
    let tiles = n.div_ceil(64 * size);
    let workgroups = tiles.div_ceil(LEAST_TILES).min(plan.constant("WORKGROUPS", 4096));
    // Each of an invocation's four vectors in a tile has a loop over a word's bytes. Other loops cover the counters.
    let loop_iterations = 32 * (tiles.div_ceil(workgroups) + 1) + 3 * (BINS as u64).div_ceil(size) * copies;
    let pass = Pass::new(SHADER.set("WG", size).set("COPIES", copies), loop_iterations);
    Ok([plan.zero("bins")?, pass.tensors(&["bins", "a"]).count("n", n).dispatch(plan, [workgroups])?])
}

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let [tiles] = PTX.grid([case.n()]);
    let blocks = tiles.min(2 * native::multiprocessors(plan));
    plan.flags("totals", 2 * BINS as u64)?;
    PTX.launch(plan, "histogram", &["bins", "a", "totals"], [Argument::value(case.n())], [blocks])
}

fn default_n(scale: Scale, _: &Case) -> Vec<u64> {
    vec![match scale.kind {
        Kind::Emulated => 1 << 22,
        // Merging the workgroups' counts takes a fixed time, which a quick run's smaller input would not outweigh.
        Kind::Discrete => scale.full_tensor_bytes,
        Kind::Integrated | Kind::Cpu => scale.elements(Element::U8),
    }]
}

pub(super) fn benchmark() -> Benchmark {
    let tunables: &[Tunable] = &[("WG", &[256, 512, 1024]), ("COPIES", &[16, 32]), ("WORKGROUPS", &[1024, 4096])];
    Benchmark {
        summary: "how often each of the 256 values occurs among n bytes",
        counted: "n bytes",
        axes: vec![Axis::size(default_n), Axis::types(&[Element::U8])],
        variants: vec![
            Variant::wgsl(&[SHADER], portable).tuning(tunables),
            Variant::native(&[PTX.module], ptx),
            Variant::cub(|_| Algorithm::Histogram, ["a", "bins"]),
        ],
        ..Benchmark::new("histogram", Group::Algorithms, RowKind::Algorithm, problem)
    }
}

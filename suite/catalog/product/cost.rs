//! A model of the time that a tiling takes, by which one is chosen.
//!
//! Times are in microseconds. The coefficients were fitted on an H200, to about ten tilings each of 800 shapes that
//! were drawn at random. The tiling that they choose took 2% longer than the fastest of those on average, and a quarter
//! longer in a few shapes.

use crossflop_backends::Device;

use super::tiling::{SLICE_BYTES, Tiling};

/// So many neighbouring blocks get a line in one read, if they merge their reads.
const NEIGHBOURS: f64 = 4.0;
/// The bandwidth of an H100, in B/s, for a device that does not tell its own.
const USUAL_BANDWIDTH: f64 = 3.35e12;

/// Limits that overlap cost somewhat more than the largest of them.
fn overlapped<const N: usize>(times: [f64; N]) -> f64 {
    times.iter().map(|time| time.powi(4)).sum::<f64>().powf(0.25)
}

/// The blocks that fetch together, down the product and across it.
fn sharers(tiling: Tiling) -> [f64; 2] {
    if !tiling.merges_reads() {
        return tiling.cluster.map(|blocks| blocks as f64);
    }
    let [down, across] = tiling.clusters().map(|count| count as f64);
    let side_by_side = (NEIGHBOURS / tiling.band as f64).clamp(1.0, across);
    [down.min(NEIGHBOURS / side_by_side), side_by_side]
}

/// One slice of one tile: its products, its reads from the L2, and the wait for a ring that is too short.
fn slice(tiling: Tiling) -> f64 {
    let (width, is_paired) = (tiling.width as f64, tiling.pair() == 2);
    let busy = tiling.blocks() as f64 / tiling.multiprocessors as f64;
    // The clock falls as more of the card works. A lone warpgroup leaves gaps, and fp8 has sums to add.
    let products = 0.000_64 * width * (1.0 + 0.88 * busy);
    let multiplying = match (tiling.height / 64, tiling.shape.is_fp8()) {
        (1, false) => products + 0.000_15 * width,
        (1, true) => products + 0.000_15 * width + 0.118,
        (groups, false) => groups as f64 * products,
        (groups, true) => groups as f64 * (products + 0.03),
    };

    // Only two in three of the reads that could be merged are.
    let ([a, b], [down, across]) = (tiling.stage_rows().map(|rows| rows as f64), sharers(tiling));
    let share = |sharers: f64| if is_paired { 1.0 / sharers } else { 0.35 + 0.65 / sharers };
    let reading = (0.0015 * busy * (a * share(across) + b * share(down))).max(0.000_72 * (a + b));
    overlapped([
        multiplying.max(0.083) + if is_paired { 0.018 } else { 0.0 },
        reading * if tiling.straddles_lines() { 1.4 } else { 1.0 },
        0.55 / (tiling.most_stages() - 1) as f64,
    ])
}

/// Reading both operands from memory, which is slower where distant blocks ask for the same lines.
fn memory(tiling: Tiling, bandwidth: f64) -> f64 {
    let operand = |side: usize| {
        let readers = (tiling.clusters()[1 - side] * tiling.cluster[1 - side]) as f64;
        let distant = 1.0 - sharers(tiling)[1 - side] / readers;
        (tiling.sides()[side] * tiling.shape.row_bytes()) as f64 * (1.0 + 1.3 * distant)
    };
    1e6 * (operand(0) + operand(1)) / bandwidth
}

fn time(tiling: Tiling, bandwidth: f64) -> f64 {
    let Tiling { shape, width, splits, .. } = tiling;
    let (rounds, slices) = (tiling.rounds() as f64, shape.slices().div_ceil(splits) as f64);
    let body = overlapped([rounds * (slices * slice(tiling) + 0.23), memory(tiling, bandwidth)]);
    // Nothing overlaps the first stage's arrival, or the last tile's leaving.
    let first_stage = 0.0044 * tiling.stage_rows().iter().sum::<u64>() as f64;
    let tile_kib = (tiling.height.min(tiling.sides()[0]) * width * shape.output_bytes()) as f64 / 1024.0;
    let writes_aligned =
        (tiling.is_swapped || width.is_multiple_of(32)) && (shape.n * shape.output_bytes()).is_multiple_of(SLICE_BYTES);
    let last_tile = tile_kib * if writes_aligned { 0.022 } else { 0.044 };
    let adding_splits = if splits > 1 { 1.1 + 0.022 * splits as f64 * tile_kib } else { 0.0 };
    first_stage + body + last_tile + adding_splits + 0.1 * rounds + 0.52 * tiling.pair() as f64
}

pub fn best(tilings: impl Iterator<Item = Tiling>, device: &Device) -> Option<Tiling> {
    let bandwidth = device.ceilings.and_then(|chip| chip.bandwidth).unwrap_or(USUAL_BANDWIDTH);
    // In whole nanoseconds, so that rounding does not decide between equals.
    tilings.min_by_key(|&tiling| (1e3 * time(tiling, bandwidth)).round() as u64)
}

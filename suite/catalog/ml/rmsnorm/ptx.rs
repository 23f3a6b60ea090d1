//! The variant `ptx`: how rows are dealt to the threads of `ptx/rmsnorm.cu`.

use super::shape::Shape;
use crate::catalog::common::*;

const MODULE: Module = native::ptx!("generated/rmsnorm");
/// A thread holds up to `HELD` vectors of `LANES` elements.
const HELD: u64 = 4;
const LANES: u64 = 8;
const WARP: u64 = 32;
const MOST_THREADS: u64 = 1024;
/// The threads of a block whose teams are no larger than a warp.
const THREADS_OF_SHORT_ROWS: u64 = 128;
/// The threads of a block that takes one part of a row.
const THREADS_OF_A_PART: u64 = 256;
/// The L2 does not keep longer rows for their second reading, so a block gains nothing by taking them whole.
const LONGEST_WHOLE: u64 = 1 << 18;

/// The kernel's `Pass`.
#[derive(Clone, Copy)]
enum Pass {
    Whole,
    Sum,
    Scale,
}

fn steps(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let Shape { n, length, element } = Shape::of(case);
    let (entry, lanes) = native::entry_for_rows(&format!("rmsnorm_{element}"), length, LANES);
    // A ragged row may start anywhere in its first vector.
    let holders = (length + LANES - lanes).div_ceil(LANES * HELD);
    let multiprocessors = native::multiprocessors(plan);
    let is_split = holders > MOST_THREADS && (n < multiprocessors / 4 || length > LONGEST_WHOLE);
    let most_threads = match holders {
        _ if is_split => THREADS_OF_A_PART,
        // Two blocks then fit on a multiprocessor, and one reads while the other writes.
        ..=MOST_THREADS if n > multiprocessors => MOST_THREADS / 2,
        _ => MOST_THREADS,
    };
    let parts = holders.div_ceil(most_threads);
    let (team, threads) = match holders.div_ceil(parts) {
        few @ ..=WARP => (few.next_power_of_two(), THREADS_OF_SHORT_ROWS),
        many => (many.next_multiple_of(WARP), many.next_multiple_of(WARP)),
    };
    let kernel = Kernel { module: MODULE, threads, tile: [threads / team, if is_split { 1 } else { parts }] };
    plan.scratch("part_sums", Element::F32, if is_split { n * parts } else { 1 })?;
    let launch = |&pass: &Pass| {
        let values = [n, length, team, parts, pass as u64].map(|value| Argument::value(value as u32));
        kernel.launch(plan, &entry, &["out", "x", "gain", "part_sums"], values, kernel.grid([n, parts]))
    };
    let passes: &[_] = if is_split { &[Pass::Sum, Pass::Scale] } else { &[Pass::Whole] };
    passes.iter().map(launch).collect()
}

pub(super) fn variant() -> Variant {
    Variant::native(&[MODULE], steps)
}

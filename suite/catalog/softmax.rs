//! `softmax`: the softmax of each row of a matrix that has n elements of f32. The last row may be short.
//!
//! The inputs are in [1, 2), so each term is at least 1 / (e · `length`) of its row's sum. One that is missing moves
//! every result of the row by more than the tolerance.

use super::common::*;

pub(super) const LENGTH: &str = "length";

/// In a longer row, the rounding of a right sum can be as large as a term.
const LONGEST_ROW: u64 = 1 << 15;

/// This is added to the first row, whose exponentials then overflow in a kernel that does not subtract the maximum.
const FIRST_ROW_OFFSET: f32 = 100.0;

#[inline(always)]
fn input(a: Values, length: u64, index: u64) -> f32 {
    a.at(index) as f32 + if index < length { FIRST_ROW_OFFSET } else { 0.0 }
}

fn reference(a: Values, length: u64, row: u64, into: &mut [f64]) {
    check::fill(into, move |at| input(a, length, row * length + at).into());
    into.iter_mut().for_each(|value| *value = value.exp());
    let share = into.iter().sum::<f64>().recip();
    into.iter_mut().for_each(|value| *value *= share);
}

fn problem(case: &Case) -> Result<Problem> {
    let (n, length, a) = (case.n(), case.count(LENGTH), Values::new(case.seed, 1, Element::F32).positive_from(0));
    let shape = if n.is_multiple_of(length) { vec![n / length, length] } else { vec![n] };
    let inputs = Contents::of(Element::F32, move |index| input(a, length, index));
    let tensors = [Tensor::input("a", shape.clone(), inputs), Tensor::output("out", Element::F32, shape)];
    let relative = (0.25 / length as f64).min(128.0 * Element::F32.epsilon());
    let tolerance = move |expected| relative * expected;
    Ok(Problem::new(tensors, [Work::Bytes(8.0 * n as f64)], move |outputs| {
        check::each_row(outputs, ("out", n), length, tolerance, |row, into| reference(a, length, row, into))
    }))
}

const SHADER: wgsl::File = wgsl::file!("softmax");
/// An invocation of the shader that held more elements would spill its registers.
const MOST_HELD: u64 = 64;
/// So many invocations hold the longest row.
const MOST_INVOCATIONS: u32 = 512;

const PTX: Module = native::ptx!("generated/softmax");
/// The elements that a thread of the PTX holds, so that 1,024 threads hold the longest row.
const PTX_SHARE: u64 = 32;

/// In both kernels, a team of invocations takes one row.
fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (n, length) = (case.n(), case.count(LENGTH));
    // Vectors have to divide both the length and n, since the last row may be short.
    let (shader, lanes) = SHADER.for_rows(length | n);
    // AMD's compiler keeps a mask of lanes for each load. With 64 lanes, its scalar registers hold only 32 masks.
    let has_few_masks = lanes == 1 && plan.device().arch.as_ref().is_some_and(|arch| arch.starts_with("gfx9"));
    let most_held = if has_few_masks { MOST_HELD / 2 } else { MOST_HELD };
    // A larger workgroup holds more of a long row, and so has less to read twice.
    let most_size = plan.device().limits.workgroup_size.min(MOST_INVOCATIONS).into();
    let holding = length.div_ceil(most_held).next_power_of_two().min(most_size);
    let size = plan.constant("WG", wgsl::default_workgroup_size(plan).max(holding));
    let team = length.div_ceil(plan.constant("SHARE", 16)).next_power_of_two().min(size);
    let share = length.div_ceil(team * lanes);
    Pass::new(shader.set("WG", size).set("TEAM", team).set("HELD", share.min(most_held / lanes)), 4 * share + 20)
        .tensors(&["a", "out"])
        .count("n", n)
        .count("row_length", length)
        .dispatch(plan, wgsl::grid(n.div_ceil(length).div_ceil(size / team)))
}

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (n, length) = (case.n(), case.count(LENGTH));
    let team = length.div_ceil(PTX_SHARE).next_power_of_two();
    let threads = team.max(128);
    let kernel = Kernel { module: PTX, threads, tile: [threads / team * length] };
    let (entry, _) = native::entry_for_rows("softmax", length | n, 4);
    let values = [Argument::value(n), Argument::value(length as u32), Argument::value(team as u32)];
    kernel.launch(plan, &entry, &["out", "a"], values, kernel.grid([n]))
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "the softmax of each row of `length` among n elements",
        counted: "2n elements",
        axes: vec![
            Axis::size(|scale, _| vec![scale.for_streaming().footprint_bytes() / 8]),
            Axis::types(&[Element::F32]),
            Axis::counts(LENGTH, [1, LONGEST_ROW], &[4096]),
        ],
        variants: vec![
            Variant::wgsl(&[SHADER], portable).tuning(&[("WG", &[64, 128, 256, 512]), ("SHARE", &[8, 16, 32, 64])]),
            Variant::native(&[PTX], ptx),
        ],
        ..Benchmark::new("softmax", Group::Algorithms, RowKind::Algorithm, problem)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict on two rows computed in f32, with `mistake` made in each row's terms before they are summed.
    fn verdict(subtracts: bool, mistake: fn(&mut Vec<f32>)) -> Verdict {
        let a = Values::new(Seed(0), 1, Element::F32).positive_from(0);
        let softmax = problem(&Case::of_counts([("n", 2 * LONGEST_ROW), (LENGTH, LONGEST_ROW)])).unwrap();
        let inputs: Vec<_> = (0..2 * LONGEST_ROW).map(|index| input(a, LONGEST_ROW, index)).collect();
        let rows = inputs.chunks(LONGEST_ROW as usize).flat_map(|row| {
            let peak = if subtracts { row.iter().copied().fold(0.0, f32::max) } else { 0.0 };
            let terms: Vec<_> = row.iter().map(|value| (value - peak).exp()).collect();
            let mut summed = terms.clone();
            mistake(&mut summed);
            let sum: f32 = summed.chunks(256).map(|part| part.iter().sum::<f32>()).sum();
            terms.into_iter().map(move |term| f64::from(term / sum))
        });
        softmax.check.judge(&mut rows.collect::<Vec<_>>())
    }

    #[test]
    fn the_longest_row_shows_its_smallest_term_and_a_maximum_left_in() {
        verdict(true, |_| {}).unwrap();
        assert!(verdict(false, |_| {}).is_err());
        let without_the_smallest = |terms: &mut Vec<f32>| {
            terms.sort_by(|left, right| right.total_cmp(left));
            terms.pop();
        };
        assert!(verdict(true, without_the_smallest).is_err());
    }
}

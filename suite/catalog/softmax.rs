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

#[derive(Clone, Copy)]
struct Softmax {
    n: u64,
    length: u64,
    a: Values,
}

impl Softmax {
    fn new(case: &Case) -> Result<Self> {
        let a = Values::new(case.seed, 1, Element::F32).positive_from(0);
        Ok(Self { n: case.n(), length: case.count(LENGTH)?, a })
    }

    #[inline(always)]
    fn input(&self, index: u64) -> f32 {
        self.a.at(index) as f32 + if index < self.length { FIRST_ROW_OFFSET } else { 0.0 }
    }

    fn reference(&self, row: u64, into: &mut [f64]) {
        check::fill(into, |at| self.input(row * self.length + at).into());
        into.iter_mut().for_each(|value| *value = value.exp());
        let share = into.iter().sum::<f64>().recip();
        into.iter_mut().for_each(|value| *value *= share);
    }
}

impl Problem for Softmax {
    fn tensors(&self) -> Vec<Tensor> {
        let this @ Self { n, length, .. } = *self;
        let shape = if n.is_multiple_of(length) { vec![n / length, length] } else { vec![n] };
        let a = Contents::of(Element::F32, move |index| this.input(index));
        vec![Tensor::input("a", shape.clone(), a), Tensor::output("out", Element::F32, shape)]
    }

    fn work(&self) -> Vec<Work> {
        vec![Work::Bytes(8.0 * self.n as f64)]
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let relative = (0.25 / self.length as f64).min(128.0 * Element::F32.epsilon());
        let tolerance = |expected| relative * expected;
        check::each_row(outputs, ("out", self.n), self.length, tolerance, |row, into| self.reference(row, into))
    }
}

const SHADER: wgsl::File = wgsl::file!("softmax");
/// An invocation of the shader that held more elements would spill its registers.
const MOST_HELD: u64 = 64;

const PTX: Module = native::ptx!("generated/softmax");
/// The elements that a thread of the PTX holds, so that 1,024 threads hold the longest row.
const PTX_SHARE: u64 = 32;

/// In both kernels, a team of invocations takes one row.
fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let Softmax { n, length, .. } = Softmax::new(case)?;
    // Vectors have to divide both the length and n, since the last row may be short.
    let (shader, lanes) = SHADER.for_rows(length | n);
    // AMD's compiler keeps a mask of lanes for each load. With 64 lanes, its scalar registers hold only 32 masks.
    let has_few_masks = lanes == 1 && plan.device().arch.as_ref().is_some_and(|arch| arch.starts_with("gfx9"));
    let (size, most_held) =
        if has_few_masks { (plan.constant("WG", 512), MOST_HELD / 2) } else { (wgsl::workgroup_size(plan), MOST_HELD) };
    let team = length.div_ceil(plan.constant("SHARE", 16)).next_power_of_two().min(size);
    let share = length.div_ceil(team * lanes);
    Pass::new(shader.set("WG", size).set("TEAM", team).set("HELD", share.min(most_held / lanes)), 4 * share + 20)
        .tensors(&["a", "out"])
        .count("n", n)
        .count("row_length", length)
        .dispatch(plan, wgsl::grid(n.div_ceil(length).div_ceil(size / team)))
}

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let Softmax { n, length, .. } = Softmax::new(case)?;
    let team = length.div_ceil(PTX_SHARE).next_power_of_two();
    let threads = team.max(128);
    let kernel = Kernel { module: PTX, threads, tile: [threads / team * length] };
    let (entry, _) = native::entry_for_rows("softmax", length | n, 4);
    kernel.entry(&entry, &["out", "a"]).value(n).value(length as u32).value(team as u32).launch(plan, kernel.grid([n]))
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
        ..Benchmark::new("softmax", Group::Algorithms, RowKind::Algorithm, Softmax::new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict on two rows computed in f32, with `mistake` made in each row's terms before they are summed.
    fn verdict(subtracts: bool, mistake: fn(&mut Vec<f32>)) -> Result<Accuracy, Stop> {
        let a = Values::new(Seed(0), 1, Element::F32).positive_from(0);
        let softmax = Softmax { n: 2 * LONGEST_ROW, length: LONGEST_ROW, a };
        let inputs: Vec<_> = (0..softmax.n).map(|index| softmax.input(index)).collect();
        let rows = inputs.chunks(LONGEST_ROW as usize).flat_map(|row| {
            let peak = if subtracts { row.iter().copied().fold(0.0, f32::max) } else { 0.0 };
            let terms: Vec<_> = row.iter().map(|value| (value - peak).exp()).collect();
            let mut summed = terms.clone();
            mistake(&mut summed);
            let sum: f32 = summed.chunks(256).map(|part| part.iter().sum::<f32>()).sum();
            terms.into_iter().map(move |term| f64::from(term / sum))
        });
        softmax.check(&mut rows.collect::<Vec<_>>())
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

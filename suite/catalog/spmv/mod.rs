//! `spmv`: y = A · x for a square sparse matrix of f32, in compressed sparse rows with indices of 32 bits.

mod pattern;

use std::sync::Arc;

use pattern::Pattern;

use super::common::*;

pub(super) const INPUTS: [&str; 4] = ["offsets", "columns", "values", "x"];

/// The rough memory traffic of an average row.
const ROW_BYTES: u64 = 128;

/// Up to this side, the matrix's entries can be counted in 32 bits.
const LONGEST_SIDE: u64 = 240_000_000;

fn problem(case: &Case) -> Result<Problem> {
    let n = case.n_up_to(LONGEST_SIDE, "the offsets have 32 bits")?;
    let (pattern, [values, x]) = (Arc::new(Pattern::new(n)), Values::streams(case.seed, Element::F32));
    let (entries, [of_offsets, of_columns]) = (pattern.entries(), [&pattern; 2].map(Arc::clone));
    let columns = move |first, bytes: &mut [u8]| of_columns.columns(first, bytemuck::cast_slice_mut(bytes));
    let tensors = [
        Tensor::input("offsets", [n + 1], Contents::of(Element::U32, move |row| of_offsets.offset(row) as u32)),
        Tensor::input("columns", [entries], Contents::in_parts(Element::U32, columns)),
        Tensor::input("values", [entries], values),
        Tensor::input("x", [n], x),
        Tensor::output("y", Element::F32, [n]),
    ];
    let work = [Work::Bytes(4.0 * (2 * entries + 3 * n + 1) as f64), Work::Flops(2.0 * entries as f64)];

    let times_x = move |row| pattern.row(row as u64).map(|(entry, column)| values.at(entry) * x.at(column)).sum();
    // The tolerance is several times the rounding of the longest row in one accumulator, and far below any term.
    Ok(Problem::new(
        tensors,
        work,
        check::against("y", 1.0 / 128.0, move || (0..n as usize).into_par_iter().map(times_x).collect::<Vec<f64>>()),
    ))
}

const SHADER: wgsl::File = wgsl::file!("spmv");

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<[Step; 3]> {
    let (n, entries) = (case.n(), Pattern::new(case.n()).entries());
    let (size, items) = (wgsl::workgroup_size(plan), plan.constant("ITEMS", 7));
    let tiles = entries / (size * items) + 1;
    plan.scratch("first_rows", Element::U32, tiles + 1)?;
    plan.scratch("carries", Element::F32, tiles)?;

    let shader = SHADER.set("WG", size).set("ITEMS", items);
    let pass = |entry| {
        // The loops are short, since a row spans at most all of a tile's runs, and few rows are empty.
        let pass = Pass::new(shader.clone(), 2 * size + 16 * items + 64).entry(entry);
        pass.tensors(&INPUTS).tensors(&["y", "first_rows", "carries"]).count("n", n).count("entries", entries)
    };
    Ok([
        pass("locate").dispatch(plan, [(tiles + 1).div_ceil(size)])?,
        pass("multiply").dispatch(plan, wgsl::grid(tiles))?,
        pass("mend").dispatch(plan, [tiles.div_ceil(size)])?,
    ])
}

/// The tile is in entries, and a block takes several.
const PTX: Kernel = Kernel { module: native::ptx!("generated/spmv"), threads: 256, tile: [2048] };
/// The blocks that a multiprocessor holds at once.
const RESIDENT: u64 = 4;

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (n, entries) = (case.n(), Pattern::new(case.n()).entries());
    // Each block has to search for its first row, so there are only as many as the card holds.
    let share = entries.div_ceil(RESIDENT * native::multiprocessors(plan)).next_multiple_of(PTX.tile[0]);
    let blocks = entries.div_ceil(share);
    plan.flags("carries", 2 * blocks)?;
    let tensors = [&INPUTS[..], &["y", "carries"]].concat();
    PTX.launch(plan, "spmv", &tensors, [n, entries, share].map(|it| Argument::value(it as u32)), [blocks])
}

fn cusparse(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (n, entries) = (case.n(), Pattern::new(case.n()).entries());
    let ([offsets, columns, values, x], y) = (plan.spans(INPUTS)?, plan.span("y")?);
    Ok(Step::Library(Routine::Spmv(crossflop_backends::Spmv { n, entries, offsets, columns, values, x, y })))
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "a sparse matrix of side n, with uneven compressed rows, times a vector",
        counted: "8 bytes an entry and 12 a row",
        axes: vec![Axis::size(|scale, _| vec![scale.footprint_bytes() / ROW_BYTES]), Axis::types(&[Element::F32])],
        variants: vec![
            Variant::wgsl(&[SHADER], portable).tuning(&[("WG", &[64, 128, 256]), ("ITEMS", &[5, 7, 11, 15])]),
            Variant::native(&[PTX.module], ptx),
            Variant::library("cusparse", &[Api::Cuda], cusparse),
        ],
        ..Benchmark::new("spmv", Group::Algorithms, RowKind::Algorithm, problem)
    }
}

#[test]
fn the_largest_matrix_has_offsets_of_32_bits() {
    assert!(u32::try_from(Pattern::new(LONGEST_SIDE).entries()).is_ok());
}

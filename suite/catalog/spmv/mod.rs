//! `spmv`: y = A · x for a square sparse matrix of f32.

mod pattern;
mod problem;

use problem::Spmv;

use super::common::*;

pub(super) const INPUTS: [&str; 4] = ["offsets", "columns", "values", "x"];

/// The rough memory traffic of an average row.
const ROW_BYTES: u64 = 128;

const SHADER: wgsl::File = wgsl::file!("spmv");

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<[Step; 3]> {
    let Spmv { n, entries, .. } = Spmv::new(case)?;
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

fn cusparse(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let Spmv { n, entries, .. } = Spmv::new(case)?;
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
            Variant::library("cusparse", &[Api::Cuda], cusparse),
        ],
        ..Benchmark::new("spmv", Group::Algorithms, RowKind::Algorithm, Spmv::new)
    }
}

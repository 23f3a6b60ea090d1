//! The plans of `spmv`.

use std::sync::Arc;

use crossflop_backends::{Api, Result, Routine, Shader, Spmv, Step};
use rayon::prelude::*;
use sprs::{CompressedStorage, CsMatViewI, prod::mul_acc_mat_vec_csr};

use super::Pattern;
use crate::catalog::{
    Case, Element, PlanBuilder, Variant,
    variant::call,
    wgsl::{self, Pass},
};

const SHADER: wgsl::File = wgsl::file!("spmv");
const INPUTS: [&str; 4] = ["offsets", "columns", "values", "x"];

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let (size, items) = (wgsl::workgroup_size(plan), plan.constant("ITEMS", 7));
    let entries = Pattern::new(case.n()).entries();
    let tiles = entries / (size * items) + 1;
    plan.scratch("first_rows", Element::U32, tiles + 1)?;
    plan.scratch("carries", Element::F32, tiles)?;

    let shader = Shader::new(SHADER.0, SHADER.1).set("WG", size).set("ITEMS", items);
    // A row spans at most all of a tile's runs, and few rows are empty.
    let pass = |entry| {
        Pass::new(shader.clone(), 2 * size + 16 * items + 64)
            .entry(entry)
            .arrays(&INPUTS)
            .arrays(&["y", "first_rows", "carries"])
            .count("n", case.n())
            .count("entries", entries)
    };
    Ok(vec![
        pass("locate").dispatch(plan, [(tiles + 1).div_ceil(size)])?,
        pass("multiply").dispatch(plan, wgsl::rows(tiles))?,
        pass("mend").dispatch(plan, [tiles.div_ceil(size)])?,
    ])
}

fn cusparse(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let [offsets, columns, values, x] = INPUTS.map(|array| plan.span(array));
    Ok(vec![Step::Library(Routine::Spmv(Spmv {
        n: case.n(),
        entries: Pattern::new(case.n()).entries(),
        offsets: offsets?,
        columns: columns?,
        values: values?,
        x: x?,
        y: plan.span("y")?,
    }))])
}

/// The crate multiplies on one thread. Many small bands of rows even out the threads' loads.
fn with_the_crate(offsets: &[u32], columns: &[u32], values: &[f32], x: &[f32], y: &mut [f32]) {
    const BAND: usize = 1024;
    y.par_chunks_mut(BAND).enumerate().for_each(|(band, y)| {
        let offsets = &offsets[band * BAND..=band * BAND + y.len()];
        let entries = offsets[0] as usize..offsets[y.len()] as usize;
        let (shape, columns, values) = ((y.len(), x.len()), &columns[entries.clone()], &values[entries]);
        // SAFETY: the pattern's offsets never fall, and the columns of a row rise and stay below n.
        let rows = unsafe { CsMatViewI::new_unchecked(CompressedStorage::CSR, shape, offsets, columns, values) };
        y.fill(0.0);
        mul_acc_mat_vec_csr(rows, x, y);
    });
}

fn sprs(_: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let function = Arc::new(|inputs: &[&[u8]], outputs: &mut [&mut [u8]]| {
        let [offsets, columns] = [inputs[0], inputs[1]].map(bytemuck::cast_slice);
        let [values, x] = [inputs[2], inputs[3]].map(bytemuck::cast_slice);
        with_the_crate(offsets, columns, values, x, bytemuck::cast_slice_mut(outputs[0]));
    });
    Ok(vec![call(plan, &INPUTS, &["y"], function)?])
}

pub(super) fn all() -> Vec<Variant> {
    vec![
        Variant::wgsl(&[SHADER.1], portable).tuning(&[("WG", &[64, 128, 256]), ("ITEMS", &[5, 7, 11, 15])]),
        Variant::library("cusparse", &[Api::Cuda], cusparse),
        Variant::library("sprs", &[Api::Cpu], sprs),
    ]
}

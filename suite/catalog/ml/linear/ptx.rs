//! The variant `ptx`, which loads on sm_80: how `ptx/linear_async.cu` gets rows that it can copy.

use super::{
    int4,
    shape::{Format, Shape},
};
use crate::catalog::common::{
    aligned_rows::Matrix,
    async_product::{LARGE, Product, THIN, WIDE},
    *,
};

const MODULE: Module = native::ptx!("generated/linear_async");

/// With more tokens, storing the scattered results of a class of rows takes longer than copying w.
const MOST_TOKENS_IN_PLACE: u64 = 256;

fn steps(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let Shape { m, n, k, format } = Shape::of(case);
    if format == Format::Int4 {
        return int4::step(case, plan).map(Vec::from);
    }
    let [input, ..] = format.elements();
    let (k_bytes, mut steps) = (input.bytes_for(k), Vec::new());
    // Weights that are read in place need a copy of x for each class of their rows.
    let w = Matrix::new("w", n, k_bytes);
    let is_in_place = m <= MOST_TOKENS_IN_PLACE && m * w.classes() <= n;
    let w = if is_in_place { w } else { w.aligned(1, plan, &mut steps)? };
    let classes = w.classes();
    let x = Matrix::new("x", m, k_bytes).aligned(classes, plan, &mut steps)?;

    let mut tensors = vec!["y", &x.tensor, &w.tensor];
    if format == Format::Fp8 {
        tensors.extend(["x_scale", "w_scale"]);
    }
    let (product, values) = (Product { m, n, k, input, classes }, [m, n, k_bytes, x.pitch, w.pitch, classes]);
    steps.push(product.launch(plan, (MODULE, "linear", &[THIN, WIDE, LARGE]), &tensors, &values)?);
    Ok(steps)
}

pub(super) fn variant() -> Variant {
    Variant::native(&[MODULE, aligned_rows::KERNEL.module, int4::MODULE], steps)
}

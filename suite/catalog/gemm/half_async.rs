//! The variant `ptx-async` in f16, which shares its kernel with `linear`.

use crate::catalog::common::{
    aligned_rows::Matrix,
    async_product::{LARGE, Product, SMALL},
    *,
};

pub const MODULE: Module = native::ptx!("generated/gemm_half_async");

pub fn steps(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let (n, input, mut steps) = (case.n(), Element::F16, Vec::new());
    let [a, b] = ["a", "b"].map(|tensor| Matrix::new(tensor, n, input.bytes_for(n)).aligned(1, plan, &mut steps));
    let (a, b, product) = (a?, b?, Product { m: n, n, k: n, input, classes: 1 });
    let tensors = ["c", &a.tensor, &b.tensor];
    steps.push(product.launch(plan, (MODULE, "gemm", &[SMALL, LARGE]), &tensors, &[n, a.pitch])?);
    Ok(steps)
}

//! The variants `hip-mfma` and `hip-wmma`.

use super::shape::Shape;
use crate::catalog::common::*;

/// A tile is the queries that a workgroup takes, all of one head.
const KERNEL: Kernel =
    Kernel { module: native::hip!("matrix.h", "panel.h", "attention.hip"), threads: 256, tile: [128] };

/// The grid has one dimension, and the kernel chooses the order of the tiles.
fn launch(case: &Case, plan: &dyn PlanBuilder) -> Result<Step> {
    let Shape { batch, heads, n, width, causal, element } = Shape::of(case);
    let (entry, [tiles]) = (format!("attention_{element}<{width}>"), KERNEL.grid([n]));
    let values = [batch * heads, n, causal.into()].map(|it| Argument::value(it as u32));
    KERNEL.launch(plan, &entry, &["q", "k", "v", "out"], values, [batch * heads * tiles])
}

pub fn variant(units: MatrixUnits) -> Variant {
    units.variant(KERNEL.module, launch)
}

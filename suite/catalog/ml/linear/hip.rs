//! The variants `hip-mfma` and `hip-wmma`, and their choice of a tile.

use super::shape::{Format, Shape};
use crate::catalog::common::*;

const MODULE: Module = native::hip!("matrix.h", "panel.h", "gemm.h", "gemm_matrix.h", "linear.hip");

/// The columns and the rows of y that a workgroup computes.
const TILES: [[u64; 2]; 3] = [[256, 128], [128, 64], [32, 16]];

/// About how many products a compute unit adds up in the time that it takes to fetch one element.
const PRODUCTS_PER_FETCH: u64 = 64;

/// The kernel whose busiest compute unit has the least to do. A small tile fetches more for each product, and a large
/// one may leave units idle, or lie mostly outside y.
fn kernel_for(m: u64, n: u64, units: u64) -> Kernel<2> {
    let time = |kernel: &Kernel<2>| {
        let ([width, height], [across, down]) = (kernel.tile, kernel.grid([n, m]));
        (across * down).div_ceil(units) * (width * height + PRODUCTS_PER_FETCH * (width + height))
    };
    let kernels = TILES.map(|tile| Kernel { module: MODULE, threads: 256, tile });
    kernels.into_iter().min_by_key(time).expect("there are tiles")
}

/// The grid has one dimension, and the kernel chooses the order of the tiles.
fn launch(case: &Case, plan: &dyn PlanBuilder) -> Result<Step> {
    let Shape { m, n, k, format } = Shape::of(case);
    let kernel = kernel_for(m, n, native::multiprocessors(plan));
    let tensors: &[_] = match format {
        Format::F16 | Format::Bf16 => &["x", "w", "y"],
        Format::Fp8 => &["x", "w", "x_scale", "w_scale", "y"],
        Format::Int4 => &["x", "w", "scales", "y"],
    };
    let ([width, height], sizes) = (kernel.tile, [m, n, k].map(|side| Argument::value(side as u32)));
    kernel.launch(
        plan,
        &format!("linear_{format}<{height}, {width}>"),
        tensors,
        sizes,
        [kernel.grid([n, m]).iter().product()],
    )
}

/// int4 is multiplied in f16, and so is fp8 where the chip has no instruction for it.
pub fn variant(units: MatrixUnits) -> Variant {
    let factors = |case: &Case| if Format::of(&case.params) == Format::Bf16 { Element::Bf16 } else { Element::F16 };
    units.variant_multiplying(factors, MODULE, launch)
}

#[test]
fn the_tile_shrinks_for_few_tokens_and_until_the_card_is_full() {
    let height = |m, n| kernel_for(m, n, 304).tile[1];
    assert_eq!([1, 16, 128, 8192].map(|m| height(m, 28672)), [16, 16, 64, 128]);
    assert_eq!([256, 1024, 4096].map(|side| height(side, side)), [16, 64, 128]);
}

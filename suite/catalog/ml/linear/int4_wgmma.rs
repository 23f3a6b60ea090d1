//! The variant `ptx-wgmma` in int4, where the weights are unpacked in registers: the blocks of
//! `ptx/linear_int4_warpgroup.cu`.

use crossflop_backends::TensorMap;
use itertools::iproduct;

use super::shape::{GROUP, Shape};
use crate::catalog::common::*;

pub(super) const MODULE: Module = native::ptx!("generated/linear_int4_warpgroup");
/// Each has an entry.
const TOKENS: [u64; 2] = [64, 128];
const WARPGROUP_ROWS: u64 = 64;
const MOST_WARPGROUPS: u64 = 4;
/// The rings of a warpgroup's four warps. Each has four stages.
const WARPGROUP_BYTES: u64 = 4 * 4 * 1152;
const MOST_X_STAGES: u64 = 8;
/// Two for each stage of x.
const BARRIER_BYTES: u64 = 16 * MOST_X_STAGES;

/// The tokens and the warpgroups of a block. Its time grows about as much with a warpgroup as with 64 tokens.
fn block(m: u64, n: u64, multiprocessors: u64) -> (u64, u64) {
    let time = |&(tokens, warpgroups): &(u64, u64)| {
        let blocks = m.div_ceil(tokens) * n.div_ceil(warpgroups * WARPGROUP_ROWS);
        blocks.div_ceil(multiprocessors) * (tokens / TOKENS[0] + warpgroups)
    };
    iproduct!(TOKENS, 1..=MOST_WARPGROUPS).min_by_key(time).expect("neither list is empty")
}

pub(super) fn step(case: &Case, plan: &dyn PlanBuilder) -> Result<Step> {
    let Shape { m, n, k, .. } = Shape::of(case);
    let (tokens, warpgroups) = block(m, n, native::multiprocessors(plan));
    let (x_bytes, other_bytes) = (2 * tokens * GROUP, warpgroups * WARPGROUP_BYTES + BARRIER_BYTES);
    let x_stages = ((native::most_shared_bytes(plan.device()) - other_bytes) / x_bytes).clamp(2, MOST_X_STAGES);
    let module = Module { shared_bytes: (x_stages * x_bytes + other_bytes) as u32, ..MODULE };
    let kernel = Kernel { module, threads: 128 * warpgroups, tile: [tokens, warpgroups * WARPGROUP_ROWS] };
    let x = TensorMap { span: plan.span("x")?, element: Element::F16, columns: k, box_rows: tokens as u32 };
    let counts = [m, n, k / GROUP, x_stages].map(|count| Argument::value(count as u32));
    let values = [Argument::TensorMap(x)].into_iter().chain(counts);
    kernel.launch(plan, &format!("linear_int4_{tokens}"), &["y", "w", "scales"], values, kernel.grid([m, n]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_the_smallest_that_covers_the_product_in_one_round() {
        let blocks = [(64, 6400), (64, 19_200), (128, 3200), (128, 25_600)].map(|(m, n)| block(m, n, 100));
        assert_eq!(blocks, [(64, 1), (64, 3), (64, 1), (128, 4)]);
    }
}

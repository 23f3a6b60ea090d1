//! The plan of the product on Hopper's matrix units, in `ptx/product_warpgroup.cuh`, which `linear` and `gemm` share.

mod cost;
mod specialise;
mod tiling;

use crossflop_backends::{Source, TensorMap};
pub use tiling::Shape;
use tiling::Tiling;

use super::common::{aligned_rows::Matrix, *};

/// The steps that multiply the first two tensors into the third. The entry's last parameters are the `scales`.
pub fn steps(
    plan: &mut dyn PlanBuilder,
    (module, entry): (Module, &str),
    shape: Shape,
    [x, w, y]: [&str; 3],
    scales: &[&str],
) -> Result<Vec<Step>> {
    // The copy engine reads only rows that are whole vectors.
    let mut steps = Vec::new();
    let [x, w] = [(x, shape.m), (w, shape.n)]
        .map(|(tensor, rows)| Matrix::new(tensor, rows, shape.row_bytes()).aligned(1, plan, &mut steps));
    let mut operands = [x?, w?];
    let tiling = cost::best(Tiling::all(shape, native::multiprocessors(plan)), plan.device())
        .ok_or_else(|| Error::Unsupported("the product has too many tiles".into()))?;
    if tiling.is_swapped {
        operands.reverse();
    }

    let mut values = Vec::new();
    for (operand, box_rows) in operands.into_iter().zip(tiling.box_rows()) {
        let (span, element, box_rows) = (plan.span(&operand.tensor)?, shape.input, box_rows as u32);
        values.push(Argument::TensorMap(TensorMap {
            span,
            element,
            columns: operand.pitch / element.bytes(),
            box_rows,
        }));
    }
    values.push(Argument::Pointer(plan.span(y)?));
    if tiling.splits > 1 {
        plan.scratch("partial sums", Element::F32, tiling.blocks() * tiling.height * tiling.width)?;
        plan.flags("arrivals", tiling.blocks())?;
        values.extend(plan.spans(["partial sums", "arrivals"])?.map(Argument::Pointer));
    } else {
        values.extend([0_u64; 2].map(Argument::value));
    }
    for scale in scales {
        values.push(Argument::Pointer(plan.span(scale)?));
    }

    let module = Module { shared_bytes: tiling.shared_bytes() as u32, ..module };
    let mut step =
        Kernel { module, threads: tiling.threads(), tile: [1] }.launch(plan, entry, &[], values, [tiling.blocks()])?;
    if let Step::Launch(launch) = &mut step {
        let text = specialise::specialise(&launch.source.text, &tiling.constants(), tiling.threads(), tiling.pair());
        launch.source = Source::new(&*launch.source.path, text);
    }
    steps.push(step);
    Ok(steps)
}

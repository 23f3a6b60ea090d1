//! The steps that need no kernel of ours on a GPU, and the limit that every grid has.

use crossflop_backends::{Api, Buffer, Call, Error, HostFunction, Result, Span, Step};

use crate::benchmark::PlanBuilder;

impl dyn PlanBuilder + '_ {
    pub(in crate::catalog) fn spans<const N: usize>(&self, tensors: [&str; N]) -> Result<[Span; N]> {
        let mut spans = [Buffer::NONE.span(0, 0); N];
        for (span, tensor) in spans.iter_mut().zip(tensors) {
            *span = self.span(tensor)?;
        }
        Ok(spans)
    }

    pub(in crate::catalog) fn zero(&self, tensor: &str) -> Result<Step> {
        self.span(tensor).map(Step::Zero)
    }

    /// A copy that the API makes, with no kernel of ours.
    pub(in crate::catalog) fn copy(&self, from: &str, to: &str) -> Result<Step> {
        let [from, to] = self.spans([from, to])?;
        if self.device().id.api == Api::OpenAcc && from.buffer.place() == to.buffer.place() {
            return Err(Error::Unsupported("GCC's OpenACC has no copy within a device".into()));
        }
        Ok(Step::Copy { from, to })
    }

    /// A step that runs `function` on the host.
    pub(in crate::catalog) fn call(&self, inputs: &[&str], outputs: &[&str], function: HostFunction) -> Result<Step> {
        let spans = |tensors: &[&str]| tensors.iter().map(|tensor| self.span(tensor)).collect::<Result<_>>();
        Ok(Step::Call(Call { inputs: spans(inputs)?, outputs: spans(outputs)?, function }))
    }
}

/// Pads a grid to three dimensions. The `unit` names what it counts, in the refusal of a side beyond 32 bits.
pub fn grid_sides(grid: &[u64], unit: &str) -> Result<[u32; 3]> {
    let mut sides = [1; 3];
    for (side, &count) in sides.iter_mut().zip(grid) {
        *side = count.try_into().map_err(|_| Error::Unsupported(format!("needs {count} {unit} in a row")))?;
    }
    Ok(sides)
}

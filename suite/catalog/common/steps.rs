//! The steps that need no kernel of ours on a GPU.

use crossflop_backends::{Api, Buffer, Call, Element, Error, HostFunction, Result, Span, Step};

use crate::benchmark::{Contents, PlanBuilder, Tensor};

impl dyn PlanBuilder + '_ {
    pub(in crate::catalog) fn spans<const N: usize>(&self, tensors: [&str; N]) -> Result<[Span; N]> {
        let mut spans = [Buffer::NONE.span(0, 0); N];
        for (span, tensor) in spans.iter_mut().zip(tensors) {
            *span = self.span(tensor)?;
        }
        Ok(spans)
    }

    /// Adds words through which blocks signal to each other. They are zero before the first execution, and nothing
    /// clears them again, so a kernel has to leave them zero.
    pub(in crate::catalog) fn flags(&mut self, name: &str, words: u64) -> Result<()> {
        self.add(Tensor::input(name, [words], Contents::of(Element::U32, |_| 0_u32)))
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

    pub(in crate::catalog) fn call(&self, inputs: &[&str], outputs: &[&str], function: HostFunction) -> Result<Step> {
        let spans = |tensors: &[&str]| tensors.iter().map(|tensor| self.span(tensor)).collect::<Result<_>>();
        Ok(Step::Call(Call { inputs: spans(inputs)?, outputs: spans(outputs)?, function }))
    }
}

//! The kinds of variant that the catalog has, and the steps that they are made of.

use crossflop_backends::{
    Algorithm, Api, Argument, Call, Error, HostFunction, Language, Launch, Primitive, Result, Routine, Source, Span,
    Step,
};

use super::{Case, PlanBuilder, Variant, ptx};
use crate::record::Tier;

pub const GPU_APIS: &[Api] =
    &[Api::Vulkan, Api::Metal, Api::Dx12, Api::Cuda, Api::OpenCl, Api::Hip, Api::OpenMp, Api::OpenAcc];

impl Variant {
    pub(super) fn wgsl(
        sources: &[&'static str],
        steps: impl Fn(&Case, &mut dyn PlanBuilder) -> Result<Vec<Step>> + 'static,
    ) -> Self {
        Self::new("wgsl", Tier::Portable, &Api::ALL, sources, steps)
    }

    pub(super) fn ptx(
        sources: &[&'static str],
        steps: impl Fn(&Case, &mut dyn PlanBuilder) -> Result<Vec<Step>> + 'static,
    ) -> Self {
        Self::new("ptx", Tier::Tuned, &[Api::Cuda], sources, steps)
    }

    pub(super) fn hip(
        source: &'static str,
        steps: impl Fn(&Case, &mut dyn PlanBuilder) -> Result<Vec<Step>> + 'static,
    ) -> Self {
        Self::new("hip", Tier::Tuned, &[Api::Hip], &[source], steps)
    }

    pub(super) fn simd(
        source: &'static str,
        steps: impl Fn(&Case, &mut dyn PlanBuilder) -> Result<Vec<Step>> + 'static,
    ) -> Self {
        Self::new("simd", Tier::Tuned, &[Api::Cpu], &[source], steps)
    }

    pub(super) fn library(
        name: &'static str,
        apis: &'static [Api],
        steps: impl Fn(&Case, &mut dyn PlanBuilder) -> Result<Vec<Step>> + 'static,
    ) -> Self {
        Self::new(name, Tier::Library, apis, &[], steps)
    }

    /// One call of CUB, from one array to another.
    pub(super) fn cub(algorithm: fn(&Case) -> Result<Algorithm>, input: &'static str, output: &'static str) -> Self {
        let variant = Self::library("cub", &[Api::Cuda], move |case, plan| {
            let (algorithm, input, output) = (algorithm(case)?, plan.span(input)?, plan.span(output)?);
            Ok(vec![Step::Library(Routine::Primitive(Primitive { algorithm, n: case.n(), input, output }))])
        });
        Self { is_slow_to_compile: true, ..variant }
    }
}

fn spans(plan: &dyn PlanBuilder, arrays: &[&str]) -> Result<Vec<Span>> {
    arrays.iter().map(|array| plan.span(array)).collect()
}

/// A step for a variant that measures the API's own copy.
pub(super) fn own_copy(plan: &dyn PlanBuilder, from: &str, to: &str) -> Result<Step> {
    let (from, to) = (plan.span(from)?, plan.span(to)?);
    if plan.device().id.api == Api::OpenAcc && from.buffer.place() == to.buffer.place() {
        return Err(Error::Unsupported("GCC's OpenACC has no copy within a device".into()));
    }
    Ok(Step::Copy { from, to })
}

/// A step that runs `function` on the host.
pub(super) fn call(plan: &dyn PlanBuilder, inputs: &[&str], outputs: &[&str], function: HostFunction) -> Result<Step> {
    Ok(Step::Call(Call { inputs: spans(plan, inputs)?, outputs: spans(plan, outputs)?, function }))
}

/// A tuned kernel whose parameters are the addresses of arrays, and then values.
pub(super) struct Native<'a> {
    pub source: &'static str,
    pub entry: String,
    pub threads: u32,
    pub arrays: &'a [&'a str],
    pub values: Vec<Argument>,
}

impl Native<'_> {
    /// Over one, two or three dimensions of blocks.
    pub fn launch<const N: usize>(self, language: Language, plan: &dyn PlanBuilder, blocks: [u64; N]) -> Result<Step> {
        self.with_shared(0, language, plan, blocks)
    }

    /// With so many bytes of dynamic shared memory.
    pub fn with_shared<const N: usize>(
        self,
        shared_bytes: u32,
        language: Language,
        plan: &dyn PlanBuilder,
        blocks: [u64; N],
    ) -> Result<Step> {
        let (mut grid, block) = ([1; 3], [self.threads, 1, 1]);
        for (side, count) in grid.iter_mut().zip(blocks) {
            *side = count.try_into().map_err(|_| Error::Unsupported(format!("needs {count} blocks")))?;
        }
        let arguments = spans(plan, self.arrays)?.into_iter().map(Argument::Pointer).chain(self.values).collect();
        let text =
            if language == Language::Ptx { ptx::with_only(self.source, &self.entry) } else { self.source.into() };
        let source = Source::new(format!("the {}", language.name()), text);
        Ok(Step::Launch(Launch {
            source,
            language,
            entry: self.entry,
            grid,
            block,
            shared_bytes,
            arguments,
            is_user_code: false,
        }))
    }
}

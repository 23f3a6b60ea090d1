//! The kinds of variant that the catalog has. Each kind fixes a name, a tier and the APIs that it runs under.

use crossflop_backends::{Algorithm, Api, Blas, Element, Language, Primitive, Result, Routine, Step};

use super::{native::Module, wgsl::File};
use crate::{
    benchmark::{Axis, Case, PlanBuilder, Variant},
    record::{Params, Tier},
};

pub const GPU_APIS: &[Api] =
    &[Api::Vulkan, Api::Metal, Api::Dx12, Api::Cuda, Api::OpenCl, Api::Hip, Api::OpenMp, Api::OpenAcc];

pub fn is_f16(params: &Params) -> bool {
    Axis::element(params) == Element::F16
}

pub fn is_not_f16(params: &Params) -> bool {
    !is_f16(params)
}

impl Variant {
    pub(in crate::catalog) fn wgsl<S: Into<Vec<Step>>>(
        files: &[File],
        steps: impl Fn(&Case, &mut dyn PlanBuilder) -> Result<S> + 'static,
    ) -> Self {
        let sources: Vec<_> = files.iter().map(|file| file.text).collect();
        Self::new("wgsl", Tier::Portable, &Api::ALL, &sources, steps)
    }

    /// The variant `ptx` or `hip`, by the language of its modules.
    pub(in crate::catalog) fn native<S: Into<Vec<Step>>>(
        modules: &[Module],
        steps: impl Fn(&Case, &mut dyn PlanBuilder) -> Result<S> + 'static,
    ) -> Self {
        let sources: Vec<_> = modules.iter().map(|module| module.text).collect();
        match modules[0].language {
            Language::Hip => Self::new("hip", Tier::Tuned, &[Api::Hip], &sources, steps),
            _ => Self::new("ptx", Tier::Tuned, &[Api::Cuda], &sources, steps),
        }
    }

    /// The CPU's tuned variant. Its `source` gives rows their revision, so any edit to that file marks a new kernel.
    pub(in crate::catalog) fn simd(
        source: &'static str,
        step: impl Fn(&Case, &mut dyn PlanBuilder) -> Result<Step> + 'static,
    ) -> Self {
        Self::new("simd", Tier::Tuned, &[Api::Cpu], &[source], step)
    }

    pub(in crate::catalog) fn library<S: Into<Vec<Step>>>(
        name: &str,
        apis: &'static [Api],
        steps: impl Fn(&Case, &mut dyn PlanBuilder) -> Result<S> + 'static,
    ) -> Self {
        Self::new(name, Tier::Library, apis, &[], steps)
    }

    /// The variants `cublas` and `rocblas`, which call the same routine.
    pub(in crate::catalog) fn blas(routine: fn(&Case, &dyn PlanBuilder) -> Result<Blas>) -> [Self; 2] {
        [("cublas", &[Api::Cuda]), ("rocblas", &[Api::Hip])].map(|(name, apis)| {
            Self::library(name, apis, move |case, plan| Ok(Step::Library(Routine::Blas(routine(case, plan)?))))
        })
    }

    /// One call of CUB, from the first tensor to the second.
    pub(in crate::catalog) fn cub(algorithm: fn(&Case) -> Algorithm, tensors: [&'static str; 2]) -> Self {
        let variant = Self::library("cub", &[Api::Cuda], move |case, plan| {
            let [input, output] = plan.spans(tensors)?;
            Ok(Step::Library(Routine::Primitive(Primitive { algorithm: algorithm(case), n: case.n(), input, output })))
        });
        Self { is_slow_to_compile: true, ..variant }
    }
}

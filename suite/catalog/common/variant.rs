//! The kinds of variant that the catalog has. Each kind fixes a name, a tier and the APIs that it runs under.

use crossflop_backends::{Algorithm, Api, Blas, Element, Error, Language, Primitive, Result, Routine, Step};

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

/// A family of AMD's matrix instructions, in `hip/matrix.h`.
#[derive(Clone, Copy)]
pub enum MatrixUnits {
    Mfma,
    Wmma,
}

impl MatrixUnits {
    /// A variant that is skipped where the device has no instruction of this family for the case's type.
    pub fn variant(self, module: Module, step: fn(&Case, &dyn PlanBuilder) -> Result<Step>) -> Variant {
        let variant = Variant::native(&[module], move |case, plan| {
            self.require(case.element(), plan.device().arch.as_deref().unwrap_or("the device"))?;
            step(case, plan)
        });
        variant.named(match self {
            Self::Mfma => "hip-mfma",
            Self::Wmma => "hip-wmma",
        })
    }

    /// The types that they multiply on a chip. Later chips have other shapes or layouts, for which there is no kernel.
    fn types_on(self, arch: &str) -> &'static [Element] {
        use Element::{Bf16, F16, F32, Fp8, I8, Tf32};
        match (self, arch) {
            (Self::Mfma, "gfx90a") => &[F32, F16, Bf16, I8],
            (Self::Mfma, "gfx940" | "gfx941" | "gfx942") => &[F32, F16, Bf16, I8, Tf32, Fp8],
            (Self::Wmma, _) if arch.starts_with("gfx11") => &[F16, Bf16, I8],
            _ => &[],
        }
    }

    fn require(self, element: Element, arch: &str) -> Result<()> {
        let (name, chips) = match self {
            Self::Mfma => ("MFMA", "CDNA2 or CDNA3 (gfx90a, gfx942)"),
            Self::Wmma => ("WMMA", "RDNA3 (gfx11)"),
        };
        match self.types_on(arch) {
            [] => Err(Error::Unsupported(format!("{arch} lacks the {name} of {chips}"))),
            types if types.contains(&element) => Ok(()),
            _ => Err(Error::Unsupported(format!("{arch} has no {name} for {element}"))),
        }
    }
}

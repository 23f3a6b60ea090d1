//! The kinds of variant that the catalog has. Each kind fixes a name, a tier and the APIs that it runs under.

use crossflop_backends::{Algorithm, Api, Blas, Element, Error, Language, Primitive, Result, Routine, Step};

use super::{native::Module, wgsl::File};
use crate::{
    benchmark::{Case, PlanBuilder, Variant, element_of},
    record::{Params, Tier},
};

pub const GPU_APIS: &[Api] =
    &[Api::Vulkan, Api::Metal, Api::Dx12, Api::Cuda, Api::OpenCl, Api::Hip, Api::OpenMp, Api::OpenAcc];

pub fn is_f16(params: &Params) -> bool {
    element_of(params) == Element::F16
}

pub fn is_f32(params: &Params) -> bool {
    element_of(params) == Element::F32
}

pub fn is_f64(params: &Params) -> bool {
    element_of(params) == Element::F64
}

pub fn is_not_f16(params: &Params) -> bool {
    !is_f16(params)
}

/// A function that gives a case's timed step, or several.
pub trait Planner<S>: Fn(&Case, &mut dyn PlanBuilder) -> Result<S> + 'static {}

impl<S, F: Fn(&Case, &mut dyn PlanBuilder) -> Result<S> + 'static> Planner<S> for F {}

impl Variant {
    pub(crate) fn wgsl<S: Into<Vec<Step>>>(files: &[File], steps: impl Planner<S>) -> Self {
        Self::new("wgsl", Tier::Portable, &Api::ALL, files.iter().map(|file| file.text), steps)
    }

    pub(crate) fn native<S: Into<Vec<Step>>>(modules: &[Module], steps: impl Planner<S>) -> Self {
        let sources = modules.iter().map(|module| module.text);
        match modules[0].language {
            Language::Hip => Self::new("hip", Tier::Tuned, &[Api::Hip], sources, steps),
            _ => Self::new("ptx", Tier::Tuned, &[Api::Cuda], sources, steps),
        }
    }

    /// The CPU's tuned variant. Its `source` gives rows their revision, so any edit to that file marks a new kernel.
    pub(crate) fn simd(source: &'static str, step: impl Planner<Step>) -> Self {
        Self::new("simd", Tier::Tuned, &[Api::Cpu], [source], step)
    }

    pub(crate) fn library<S: Into<Vec<Step>>>(name: &str, apis: &'static [Api], steps: impl Planner<S>) -> Self {
        Self::new(name, Tier::Library, apis, [], steps)
    }

    pub(crate) fn blas(routine: fn(&Case, &dyn PlanBuilder) -> Result<Blas>) -> [Self; 2] {
        [("cublas", &[Api::Cuda]), ("rocblas", &[Api::Hip])].map(|(name, apis)| {
            Self::library(name, apis, move |case, plan| Ok(Step::Library(Routine::Blas(routine(case, plan)?))))
        })
    }

    /// One call of CUB, from the first tensor to the second.
    pub(crate) fn cub(algorithm: fn(&Case) -> Algorithm, tensors: [&'static str; 2]) -> Self {
        let variant = Self::library("cub", &[Api::Cuda], move |case, plan| {
            let [input, output] = plan.spans(tensors)?;
            Ok(Step::Library(Routine::Primitive(Primitive { algorithm: algorithm(case), n: case.n(), input, output })))
        });
        Self { is_slow_to_compile: true, ..variant }
    }
}

/// A family of AMD's matrix instructions, in `hip/matrix.h`.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum MatrixUnits {
    Mfma,
    Wmma,
}

impl MatrixUnits {
    /// The variant `hip-mfma` or `hip-wmma`, which is skipped where the device has no such instruction for the type.
    pub fn variant(self, module: Module, step: fn(&Case, &dyn PlanBuilder) -> Result<Step>) -> Variant {
        self.variant_multiplying(Case::element, module, step)
    }

    /// The same, for a kernel that needs the instruction of another type than the case's own.
    pub fn variant_multiplying(
        self,
        factors: fn(&Case) -> Element,
        module: Module,
        step: fn(&Case, &dyn PlanBuilder) -> Result<Step>,
    ) -> Variant {
        let variant = Variant::native(&[module], move |case, plan| {
            let (element, arch) = (factors(case), plan.device().arch.as_deref().unwrap_or("the device"));
            if !self.types_on(arch)?.contains(&element) {
                return Err(Error::Unsupported(format!("{arch} has no {self} for {element}")));
            }
            step(case, plan)
        });
        variant.named(&format!("hip-{self}").to_lowercase())
    }

    /// The types that they multiply on a chip. Later chips have other shapes or layouts, for which there is no kernel.
    fn types_on(self, arch: &str) -> Result<&'static [Element]> {
        use Element::{Bf16, F16, F32, Fp8, I8, Tf32};
        let lacking = |chips| Err(Error::Unsupported(format!("{arch} lacks the {self} of {chips}")));
        match (self, arch) {
            (Self::Mfma, "gfx90a") => Ok(&[F32, F16, Bf16, I8]),
            (Self::Mfma, "gfx940" | "gfx941" | "gfx942") => Ok(&[F32, F16, Bf16, I8, Tf32, Fp8]),
            (Self::Mfma, _) => lacking("CDNA2 or CDNA3 (gfx90a, gfx942)"),
            (Self::Wmma, _) if arch.starts_with("gfx11") => Ok(&[F16, Bf16, I8]),
            (Self::Wmma, _) => lacking("RDNA3 (gfx11)"),
        }
    }
}

//! Which of AMD's chips have which matrix units, for the tuned HIP variants that use them.

use crossflop_backends::{Element, Error, Result, Step};

use super::native::Module;
use crate::benchmark::{Case, PlanBuilder, Variant};

/// A family of the instructions in `hip/matrix.h`.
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

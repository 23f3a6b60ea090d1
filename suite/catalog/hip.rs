//! What the tuned HIP variants share: their files, and which of AMD's chips have which matrix units.

use crossflop_backends::{Error, Result, Step};

use super::{Case, Element, PlanBuilder, Variant};

/// The text of `hip/common.h`, and then of these files of `hip/`.
macro_rules! text {
    ($($file:literal),+) => {
        concat!(
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/hip/common.h")),
            $(
                concat!("#line 1 \"hip/", $file, "\"\n"),
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/hip/", $file))
            ),+
        )
    };
}
pub(super) use text;

/// A family of the instructions in `hip/matrix.h`.
#[derive(Clone, Copy)]
pub(super) enum Units {
    Mfma,
    Wmma,
}

impl Units {
    /// A variant that skips a case which the device has no such instruction for.
    pub fn variant(self, source: &'static str, steps: fn(&Case, &dyn PlanBuilder) -> Result<Vec<Step>>) -> Variant {
        let variant = Variant::hip(source, move |case, plan| self.admit(case, plan).and_then(|()| steps(case, plan)));
        variant.named(match self {
            Self::Mfma => "hip-mfma",
            Self::Wmma => "hip-wmma",
        })
    }

    /// What they multiply on a chip. Later chips have other shapes or layouts, for which there is no kernel.
    fn types_on(self, arch: &str) -> &'static [Element] {
        match (self, arch) {
            (Self::Mfma, "gfx90a") => &[Element::F32, Element::F16, Element::Bf16, Element::I8],
            (Self::Mfma, "gfx940" | "gfx941" | "gfx942") => {
                &[Element::F32, Element::F16, Element::Bf16, Element::I8, Element::Tf32, Element::Fp8]
            }
            (Self::Wmma, _) if arch.starts_with("gfx11") => &[Element::F16, Element::Bf16, Element::I8],
            _ => &[],
        }
    }

    fn admit(self, case: &Case, plan: &dyn PlanBuilder) -> Result<()> {
        let arch = plan.device().arch.as_deref().unwrap_or("the device");
        let (name, chips) = match self {
            Self::Mfma => ("MFMA", "CDNA2 or CDNA3 (gfx90a, gfx942)"),
            Self::Wmma => ("WMMA", "RDNA3 (gfx11)"),
        };
        match self.types_on(arch) {
            [] => Err(Error::Unsupported(format!("{arch} lacks the {name} of {chips}"))),
            types if types.contains(&case.element()) => Ok(()),
            _ => Err(Error::Unsupported(format!("{arch} has no {name} for {}", case.element().name()))),
        }
    }
}

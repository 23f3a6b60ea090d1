//! What a translation is asked for, and what it says of the optimisations that it tried.

use naga::Span;

use crate::{Checks, error::Refusal};

/// The most workgroup memory that a kernel for NVIDIA can declare. Under CUDA, its launch can give it more.
pub(crate) const DECLARED_BYTES: u32 = 48 << 10;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    pub checks: Checks,
    /// The uniforms that are passed by address, whatever their size.
    pub in_memory: &'a [&'a str],
    /// Without one, the code is for any GPU, and has none of [`Optimisation::FOR_NVIDIA`].
    pub gpu: Option<NvidiaGpu>,
    pub without: &'a [Optimisation],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NvidiaGpu {
    /// The compute capability, with 90 for sm_90.
    pub capability: i32,
    /// The most workgroup memory that the API lets a kernel have.
    pub workgroup_bytes: u32,
}

impl NvidiaGpu {
    /// The sizes are from the CUDA C Programming Guide's table of compute capabilities.
    pub fn under_cuda(capability: i32) -> Self {
        let kibibytes = match capability {
            70 | 72 => 96,
            75 => 64,
            80 | 87 => 163,
            86 | 88 | 89 | 120 | 121 => 99,
            90..=110 => 227,
            _ => 48,
        };
        Self { capability, workgroup_bytes: kibibytes << 10 }
    }

    /// NVIDIA's OpenCL has only the workgroup memory that a kernel can declare.
    pub fn under_opencl(capability: i32) -> Self {
        Self { capability, workgroup_bytes: DECLARED_BYTES }
    }
}

/// A pass that only adds speed, and applies where it can prove its conditions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Optimisation {
    /// Keeps a matrix in registers, where the shader sends it through workgroup memory to work on its rows.
    Registers,
    /// Copies a tile from a read-only buffer to workgroup memory with `cp.async`. The passes below need this one.
    AsyncCopy,
    /// Gives a tile that only `coopLoad` reads the layout of the matrix units. `Wgmma` needs this one.
    Layout,
    /// Joins the products of four subgroups into Hopper's `wgmma`.
    Wgmma,
    /// Copies a loop's tiles several passes ahead of their use.
    Pipeline,
    /// Runs a uniform loop for neighbouring invocations in a CPU's vector registers.
    Strips,
}

impl Optimisation {
    pub const FOR_NVIDIA: &[Self] = &[Self::Registers, Self::AsyncCopy, Self::Layout, Self::Wgmma, Self::Pipeline];
    pub const FOR_CPUS: &[Self] = &[Self::Strips];

    /// Ampere was the first to have `cp.async`, and only Hopper has `wgmma`.
    pub(crate) fn is_for(self, gpu: NvidiaGpu, is_cuda: bool) -> bool {
        if self == Self::Wgmma { gpu.capability == 90 && is_cuda } else { gpu.capability >= 80 }
    }

    /// Why a translation has no [`Explanation`] for it.
    pub fn why_untried(self, gpu: Option<NvidiaGpu>, is_cuda: bool) -> &'static str {
        match (self, gpu.is_some_and(|gpu| self.is_for(gpu, is_cuda))) {
            (Self::Strips, _) => "neither an entry point nor a function with a barrier has a loop",
            (Self::Wgmma, false) => "it needs sm_90, under CUDA",
            (_, false) => "it needs sm_80 or later",
            (Self::Registers, _) => "no cooperative matrix is stored to workgroup memory",
            (Self::AsyncCopy, _) => "nothing is copied to workgroup memory",
            (Self::Layout, _) => "no A or B is loaded from workgroup memory",
            (Self::Wgmma, _) => "no cooperative matrices from workgroup memory are multiplied",
            (Self::Pipeline, _) => "no loop has a copy that async-copy has taken",
        }
    }
}

/// Whether an optimisation applied at one place of the shader.
#[derive(Clone, Debug)]
pub(crate) struct Remark {
    pub optimisation: Optimisation,
    pub span: Span,
    /// What it did, or what stopped it.
    pub outcome: Result<String, &'static str>,
}

impl Remark {
    pub fn applied(optimisation: Optimisation, span: Span, what: String) -> Self {
        Self { optimisation, span, outcome: Ok(what) }
    }

    pub fn stopped(optimisation: Optimisation, Refusal { span, what }: Refusal) -> Self {
        Self { optimisation, span, outcome: Err(what) }
    }
}

/// A [`Remark`], worded for the shader's author.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    pub optimisation: Optimisation,
    pub is_applied: bool,
    /// `FILE:LINE:COLUMN: what it did, or what stopped it`, and that line.
    pub message: String,
}

//! A shader in another language. No device is touched.

use std::path::PathBuf;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use crossflop_backends::{
    Checks, MOST_SOURCE_BYTES, Program, Shader, Source,
    translate::{
        self, C, CUDA, Explanation, HIP, NvidiaGpu, OPENACC, OPENCL, OPENCL_NVIDIA, OPENMP, Optimisation, Options,
        Shading, Translation,
    },
};
use itertools::Itertools;
use strum::VariantArray;

use crate::{
    benchmark::{Axis, AxisValues, Domain, checks_of},
    files::read_text,
};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
#[value(rename_all = "lower")]
pub enum Language {
    Cuda,
    Hip,
    OpenCl,
    C,
    OpenMp,
    OpenAcc,
    SpirV,
    Msl,
    Hlsl,
}

/// The GPU that is explained if none is named, which has every pass.
const EXPLAINED_ARCH: &str = "sm_90";

pub struct TranslateSpec {
    pub files: Vec<PathBuf>,
    pub to: Language,
    pub entries: Vec<String>,
    pub axes: Vec<String>,
    /// One of NVIDIA's architectures, and the names of the optimisations to leave out for it.
    pub arch: Option<String>,
    pub without: Vec<String>,
}

impl TranslateSpec {
    fn program(&self) -> Result<(Program, Checks)> {
        let read =
            |path: &PathBuf| read_text(path, MOST_SOURCE_BYTES).map(|text| Source::new(path.to_string_lossy(), text));
        let files = self.files.iter().map(read).collect::<Result<_, _>>().map_err(Error::msg)?;
        let mut shader = Shader { files, settings: Vec::new() };
        let mut checks = Checks::On;
        let settable = shader.settable().into_iter().filter(|name| name != Axis::CHECKS);
        let known: Vec<_> = settable.map(|name| Axis::new(name, Domain::Any, [])).collect();
        for (name, values) in AxisValues::parse(known.iter(), &self.axes)?.0 {
            match values.as_slice() {
                [_] if name == Axis::CHECKS => checks = checks_of(&values)[0],
                [value] => shader = shader.set(&name, value.plain()),
                _ => bail!("-a {name}: a translation takes one value"),
            }
        }
        Ok((shader.program_of(&self.entries.iter().map(String::as_str).collect::<Vec<_>>())?, checks))
    }

    fn left_out(&self) -> Result<Vec<Optimisation>> {
        let unknown = |name| anyhow!("--without {name}: the passes are {}", Optimisation::VARIANTS.iter().join(", "));
        self.without.iter().map(|name| name.to_lowercase().parse().map_err(|_| unknown(name))).collect()
    }

    fn for_nvidia(&self, arch: &str) -> Result<(Translation, NvidiaGpu)> {
        let capability = arch.to_lowercase().strip_prefix("sm_").and_then(|number| number.parse().ok());
        let capability = capability.with_context(|| {
            format!("--arch {arch}: name one of NVIDIA's GPUs as sm_90 is, with no letter at the end")
        })?;
        let (dialect, gpu) = match self.to {
            Language::Cuda => (&CUDA, NvidiaGpu::under_cuda(capability)),
            Language::OpenCl => (&OPENCL_NVIDIA, NvidiaGpu::under_opencl(capability)),
            _ => {
                bail!("--arch and --explain are about the passes for NVIDIA's GPUs, and need --to cuda or --to opencl")
            }
        };
        let (without, (program, checks)) = (self.left_out()?, self.program()?);
        let options = Options { checks, in_memory: &[], gpu: Some(gpu), without: &without };
        Ok((translate::translate_with(&program, dialect, &options)?, gpu))
    }

    pub fn code(&self) -> Result<Vec<u8>> {
        if let Some(arch) = &self.arch {
            return Ok(self.for_nvidia(arch)?.0.source.into_bytes());
        }
        ensure!(self.without.is_empty(), "--without needs --arch: code for any GPU has none of those passes");
        let (program, checks) = self.program()?;
        let in_c = |dialect| translate::translate(&program, dialect, checks).map(|it| it.source.into_bytes());
        Ok(match self.to {
            Language::Cuda => in_c(&CUDA),
            Language::Hip => in_c(&HIP),
            Language::OpenCl => in_c(&OPENCL),
            Language::C => in_c(&C),
            Language::OpenMp => in_c(&OPENMP),
            Language::OpenAcc => in_c(&OPENACC),
            Language::SpirV => translate::shade(&program, Shading::SpirV, checks),
            Language::Msl => translate::shade(&program, Shading::Msl, checks),
            Language::Hlsl => translate::shade(&program, Shading::Hlsl, checks),
        }?)
    }

    /// For each optimisation, where it applied and what stopped it elsewhere.
    pub fn explain(&self) -> Result<String> {
        let (Translation { explanations, .. }, gpu) =
            self.for_nvidia(self.arch.as_deref().unwrap_or(EXPLAINED_ARCH))?;
        let (mut text, without) = (format!("The passes for sm_{}:\n", gpu.capability), self.left_out()?);
        for &pass in Optimisation::VARIANTS {
            let its = explanations
                .iter()
                .filter(|it| it.optimisation == pass)
                .sorted_by_key(|it| !it.is_applied)
                .collect_vec();
            if its.is_empty() {
                let why = if without.contains(&pass) {
                    "it was left out"
                } else {
                    pass.why_untried(gpu, self.to == Language::Cuda)
                };
                text += &format!("\n{pass}: not applied: {why}\n");
            }
            for Explanation { is_applied, message, .. } in its {
                text += &format!("\n{pass}: {}applied: {message}\n", if *is_applied { "" } else { "not " });
            }
        }
        Ok(text)
    }
}

//! A shader in another language. No device is touched.

use std::path::PathBuf;

use anyhow::{Context, Error, Result, bail, ensure};
use crossflop_backends::{
    Checks, MOST_SOURCE_BYTES, Program, Shader, Source,
    translate::{
        self, C, CUDA, Explanation, HIP, NvidiaGpu, OPENACC, OPENCL, OPENCL_NVIDIA, OPENMP, Optimisation, Options,
        Shading,
    },
};
use itertools::Itertools;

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
    /// One of NVIDIA's architectures.
    pub arch: Option<String>,
    /// The names of the optimisations to leave out.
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

    /// The passes that only add speed, and that the language has.
    fn passes(&self) -> Result<&'static [Optimisation]> {
        match self.to {
            Language::Cuda | Language::OpenCl => Ok(Optimisation::FOR_NVIDIA),
            Language::C => Ok(Optimisation::FOR_CPUS),
            _ => bail!("--explain and --without are about passes that only --to cuda, --to opencl and --to c have"),
        }
    }

    fn left_out(&self) -> Result<Vec<Optimisation>> {
        let named = |name: &String| {
            let passes = self.passes()?;
            let found = passes.iter().copied().find(|it| it.to_string().eq_ignore_ascii_case(name));
            found.with_context(|| format!("--without {name}: the passes are {}", passes.iter().join(", ")))
        };
        self.without.iter().map(named).collect()
    }

    fn gpu(&self, arch: &str) -> Result<NvidiaGpu> {
        let capability = arch.to_lowercase().strip_prefix("sm_").and_then(|number| number.parse().ok());
        let capability = capability.with_context(|| {
            format!("--arch {arch}: name one of NVIDIA's GPUs as sm_90 is, with no letter at the end")
        })?;
        match self.to {
            Language::Cuda => Ok(NvidiaGpu::under_cuda(capability)),
            Language::OpenCl => Ok(NvidiaGpu::under_opencl(capability)),
            _ => bail!("--arch is about the passes for NVIDIA's GPUs, and needs --to cuda or --to opencl"),
        }
    }

    /// The code, and what the passes said of it.
    fn translated(&self, gpu: Option<NvidiaGpu>) -> Result<(Vec<u8>, Vec<Explanation>)> {
        let (without, (program, checks)) = (self.left_out()?, self.program()?);
        let options = Options { checks, in_memory: &[], gpu, without: &without };
        let in_c = |dialect| {
            translate::translate_with(&program, dialect, &options).map(|it| (it.source.into_bytes(), it.explanations))
        };
        let shaded = |language| translate::shade(&program, language, checks).map(|code| (code, Vec::new()));
        Ok(match self.to {
            Language::Cuda => in_c(&CUDA),
            Language::Hip => in_c(&HIP),
            Language::OpenCl => in_c(if gpu.is_some() { &OPENCL_NVIDIA } else { &OPENCL }),
            Language::C => in_c(&C),
            Language::OpenMp => in_c(&OPENMP),
            Language::OpenAcc => in_c(&OPENACC),
            Language::SpirV => shaded(Shading::SpirV),
            Language::Msl => shaded(Shading::Msl),
            Language::Hlsl => shaded(Shading::Hlsl),
        }?)
    }

    pub fn code(&self) -> Result<Vec<u8>> {
        let gpu = self.arch.as_deref().map(|arch| self.gpu(arch)).transpose()?;
        ensure!(
            gpu.is_some() || self.left_out()?.is_empty() || self.to == Language::C,
            "--without needs --arch: code for any GPU has none of those passes"
        );
        Ok(self.translated(gpu)?.0)
    }

    /// For each optimisation, where it applied and what stopped it elsewhere.
    pub fn explain(&self) -> Result<String> {
        let (passes, without) = (self.passes()?, self.left_out()?);
        let arch = self.arch.as_deref().or((self.to != Language::C).then_some(EXPLAINED_ARCH));
        let gpu = arch.map(|arch| self.gpu(arch)).transpose()?;
        let (_, explanations) = self.translated(gpu)?;
        let mut text =
            format!("The passes for {}:\n", gpu.map_or("a CPU".into(), |it| format!("sm_{}", it.capability)));
        for &pass in passes {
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

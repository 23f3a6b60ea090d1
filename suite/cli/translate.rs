//! `translate`: a shader in another language. It touches no device. The doc comments on its
//! arguments are the text of `--help`.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
};

use clap::{Args, ValueEnum};
use crossflop_backends::{
    Checks, Shader,
    translate::{C, CUDA, HIP, OPENACC, OPENCL, OPENMP, Shading, shade, translate},
};

use super::{Exit, Usage, axes, print};
use crate::{
    catalog::{Axis, Domain},
    custom::read_source,
};

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    Cuda,
    Hip,
    Opencl,
    C,
    Openmp,
    Openacc,
    Spirv,
    Msl,
    Hlsl,
}

#[derive(Args)]
pub(super) struct TranslateArguments {
    /// The shader. Several files are joined in order
    #[arg(value_name = "FILE.wgsl", required = true)]
    files: Vec<PathBuf>,

    /// The language
    #[arg(long, value_name = "LANGUAGE", ignore_case = true)]
    to: Target,

    /// Only this entry point [default: every @compute one]
    #[arg(long = "entry", value_name = "NAME")]
    entries: Vec<String>,

    /// A value for an override, const or alias: WG=256, T=f16. checks=off leaves out WGSL's runtime checks
    #[arg(short, long = "axis", value_name = "NAME=VALUE")]
    axes: Vec<String>,
}

pub(super) fn show(arguments: &TranslateArguments) -> Result<Exit, Usage> {
    let files = arguments.files.iter().map(|path| read_source(path)).collect::<Result<_, _>>()?;
    let (mut shader, mut checks) = (Shader { files, settings: Vec::new() }, Checks::On);
    let settable = shader.settable().into_iter().filter(|name| name != Axis::CHECKS);
    let axes: Vec<_> = settable.map(|name| Axis::new(name, Domain::Any)).collect();
    for (name, values) in axes::parse(axes.iter(), &arguments.axes)? {
        match values.as_slice() {
            [value] if name == Axis::CHECKS => checks = if *value == "on".into() { Checks::On } else { Checks::Off },
            [value] => shader = shader.set(&name, value.plain()),
            _ => return Err(Usage(format!("-a {name}: a translation takes one value"))),
        }
    }
    let program = shader.program_of(&arguments.entries.iter().map(String::as_str).collect::<Vec<_>>())?;
    let in_c = |dialect| translate(&program, dialect, checks).map(|translation| translation.source.into_bytes());
    let output = match arguments.to {
        Target::Cuda => in_c(&CUDA),
        Target::Hip => in_c(&HIP),
        Target::Opencl => in_c(&OPENCL),
        Target::C => in_c(&C),
        Target::Openmp => in_c(&OPENMP),
        Target::Openacc => in_c(&OPENACC),
        Target::Spirv if io::stdout().is_terminal() => {
            return Err(Usage("SPIR-V is binary: send it to a file, with >".into()));
        }
        Target::Spirv => shade(&program, Shading::SpirV, checks),
        Target::Msl => shade(&program, Shading::Msl, checks),
        Target::Hlsl => shade(&program, Shading::Hlsl, checks),
    };
    Ok(print(&output?))
}

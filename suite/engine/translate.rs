//! A shader in another language. No device is touched.

use std::path::PathBuf;

use anyhow::{Error, Result, bail};
use crossflop_backends::{
    Checks, MOST_SOURCE_BYTES, Shader, Source,
    translate::{self, C, CUDA, HIP, OPENACC, OPENCL, OPENMP, Shading},
};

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

pub fn translate(files: &[PathBuf], entries: &[String], axes: &[String], to: Language) -> Result<Vec<u8>> {
    let read =
        |path: &PathBuf| read_text(path, MOST_SOURCE_BYTES).map(|text| Source::new(path.to_string_lossy(), text));
    let files = files.iter().map(read).collect::<Result<_, _>>().map_err(Error::msg)?;
    let mut shader = Shader { files, settings: Vec::new() };
    let mut checks = Checks::On;
    let settable = shader.settable().into_iter().filter(|name| name != Axis::CHECKS);
    let known: Vec<_> = settable.map(|name| Axis::new(name, Domain::Any, [])).collect();
    for (name, values) in AxisValues::parse(known.iter(), axes)?.0 {
        match values.as_slice() {
            [_] if name == Axis::CHECKS => checks = checks_of(&values)[0],
            [value] => shader = shader.set(&name, value.plain()),
            _ => bail!("-a {name}: a translation takes one value"),
        }
    }
    let program = shader.program_of(&entries.iter().map(String::as_str).collect::<Vec<_>>())?;
    let in_c = |dialect| translate::translate(&program, dialect, checks).map(|it| it.source.into_bytes());
    Ok(match to {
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

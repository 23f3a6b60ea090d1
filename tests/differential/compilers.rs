//! The translations for GPUs pass compilers for those GPUs, which need none to run.

use std::{fs, process::Command, sync::LazyLock};

use crossflop_backends::{
    hiprtc, nvrtc,
    translate::{CUDA, Dialect, HIP, OPENCL_NVIDIA, translate},
};
use libtest_mimic::Failed;

use crate::{amd, case::Program, common::Outcome};

fn source(program: &Program, dialect: &'static Dialect) -> Result<String, Failed> {
    Ok(translate(&program.shader.program_of(&["main"])?, dialect, program.checks)?.source)
}

pub fn passes_nvrtc(program: &Program) -> Result<(), Failed> {
    nvrtc::compile(&source(program, &CUDA)?, 90)?;
    Ok(())
}

/// The name of a clang, if there is `ptxas` too. PoCL's package brings one, with its version in its name.
pub static CLANG: LazyLock<Option<String>> = LazyLock::new(|| {
    let names = (15..30).map(|version| format!("clang-{version}"));
    names.chain(["clang".into()]).find(|name| runs(name)).filter(|_| runs("ptxas"))
});

fn runs(command: &str) -> bool {
    Command::new(command).arg("--version").output().is_ok()
}

pub fn passes_clang_and_ptxas(program: &Program) -> Result<(), Failed> {
    source_passes_clang_and_ptxas(&source(program, &OPENCL_NVIDIA)?)
}

/// NVIDIA's OpenCL compiler comes only with its driver, but runs the same two steps: clang, and then `ptxas`.
pub fn source_passes_clang_and_ptxas(source: &str) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("k.cl"), source)?;
    let clang = "-cl-std=CL1.2 -fasm --target=nvptx64-nvidia-cuda -march=sm_80 -O0 -S k.cl \
        -Xclang -cl-ext=+cl_khr_int64_base_atomics,+cl_khr_int64_extended_atomics";
    Outcome::of(&mut Command::new(CLANG.as_ref().unwrap()), folder.path(), clang).exits(0);
    if fs::read_to_string(folder.path().join("k.s"))?.contains("constinit") {
        return Err("clang made a global of a list of constants, which NVIDIA's OpenCL can misplace".into());
    }
    if source.contains("asm") {
        Outcome::of(&mut Command::new("ptxas"), folder.path(), "-arch=sm_90 -O0 --compile-only k.s").exits(0);
    }
    Ok(())
}

pub fn passes_hiprtc(program: &Program, gpu: &str) -> Result<(), Failed> {
    hiprtc::compile(&source(program, &HIP)?, gpu)?;
    Ok(())
}

pub fn all_pass_hiprtc(programs: &[Program], gpu: &str) -> Result<(), Failed> {
    let mut translations = Vec::new();
    for program in programs {
        translations.push(translate(&program.shader.program_of(&["main"])?, &HIP, program.checks)?);
    }
    hiprtc::compile(&amd::joined(translations.iter().map(|it| (&it.source, &it.kernels[0]))), gpu)?;
    Ok(())
}

//! The kernels for NVIDIA's compilers pass those compilers, which need no GPU.

use std::{fs, process::Command};

use crossflop_backends::{
    Checks, Shader, nvrtc,
    translate::{CUDA, translate},
};

use crate::{common::lacking, files};

#[test]
fn every_ptx_file_assembles_for_old_and_new_gpus() {
    if Command::new("ptxas").arg("--version").output().is_err() {
        return lacking("ptxas");
    }
    let folder = tempfile::tempdir().unwrap();
    for file in files("ptx", "ptx").into_iter().chain(files("backends/src/cuda", "ptx")) {
        for gpu in ["-arch=sm_75", "-arch=sm_90"] {
            let output = Command::new("ptxas")
                .current_dir(&folder)
                .args([gpu, "--warning-as-error"])
                .arg(&file)
                .output()
                .unwrap();
            assert!(output.status.success(), "{}: {}", file.display(), String::from_utf8_lossy(&output.stderr));
        }
    }
}

#[test]
fn every_shader_compiles_as_cuda_in_each_type_with_and_without_checks() {
    if nvrtc::version().is_none() {
        return lacking("NVRTC");
    }
    for file in files("shaders", "wgsl") {
        let as_it_stands = Shader::new(file.display().to_string(), fs::read_to_string(&file).unwrap());
        let f64 = [("T", "f64"), ("V", "vec2<f64>"), ("LANES", "2")].into_iter().fold(
            as_it_stands.clone(),
            |shader, (name, value)| {
                let is_declared = shader.settable().iter().any(|declared| declared == name);
                if is_declared { shader.set(name, value) } else { shader }
            },
        );
        for shader in [as_it_stands, f64] {
            for checks in [Checks::Off, Checks::On] {
                let code = translate(&shader.program_of(&[]).unwrap(), &CUDA, checks).unwrap();
                let cubin =
                    nvrtc::compile(&code.source, 90).unwrap_or_else(|error| panic!("{}: {error}", shader.path()));
                assert!(cubin.starts_with(b"\x7fELF"));
            }
        }
    }
}

#[test]
fn a_gpu_newer_than_the_toolkit_gets_ptx_and_vectors_are_loaded_whole() {
    if nvrtc::version().is_none() {
        return lacking("NVRTC");
    }
    let kernel = Shader::new("triad.wgsl", include_str!("../../shaders/triad.wgsl")).program_of(&[]).unwrap();
    let ptx = String::from_utf8(nvrtc::compile(&translate(&kernel, &CUDA, Checks::Off).unwrap().source, 990).unwrap())
        .unwrap();
    assert_eq!(ptx.matches("ld.global.nc.v").count(), 2, "{ptx}");
}

//! The shaders pass NVIDIA's compiler, which needs no GPU, and get the instructions that make them fast.

use std::{fs, path::Path, process::Command};

use crossflop_backends::{
    Checks, Shader, Source, nvrtc,
    translate::{CUDA, translate},
};

use crate::{
    common::{Outcome, lacking, sample, warps},
    driverless, files, standin,
};

/// A shader, after the files that its head says that it follows.
pub fn with_its_start(name: &str) -> Shader {
    let read = |name: &str| {
        Source::new(name, fs::read_to_string(format!("{}/shaders/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap())
    };
    let own = read(name);
    let sentence = own.text.lines().find_map(|line| line.split_once("It follows ")).map_or("", |(_, rest)| rest);
    let words = sentence.split([' ', ',']).map(|word| word.trim_end_matches('.'));
    let names = words.filter(|word| word.ends_with(".wgsl"));
    Shader { files: names.map(read).chain([own.clone()]).collect(), settings: Vec::new() }
}

#[test]
fn every_shader_compiles_as_cuda_in_each_type_with_and_without_checks() {
    if nvrtc::version().is_none() {
        return lacking("NVRTC");
    }
    let texts = files("shaders", "wgsl").into_iter().map(|file| (fs::read_to_string(&file).unwrap(), file));
    for (position, (_, file)) in texts.filter(|(text, _)| text.contains("@compute")).enumerate() {
        let as_it_stands = with_its_start(file.file_name().unwrap().to_str().unwrap());
        let declares = |name: &str| as_it_stands.settable().iter().any(|declared| declared == name);
        let in_f64 = [("T", "f64"), ("V", "vec2<f64>"), ("LANES", "2")].into_iter().filter(|(name, _)| declares(name));
        let in_f64 = in_f64.fold(as_it_stands.clone(), |shader, (name, value)| shader.set(name, value));
        // Only a shader that names its element `T` has other types.
        for (form, shader) in [&as_it_stands].into_iter().chain(declares("T").then_some(&in_f64)).enumerate() {
            let is_sampled =
                |&checks: &Checks| sample::includes(2 * position + form, usize::from(checks == Checks::On), 2);
            for checks in [Checks::Off, Checks::On].into_iter().filter(is_sampled) {
                let code = translate(&shader.program_of(&[]).unwrap(), &CUDA, checks).unwrap();
                let cubin =
                    nvrtc::compile(&code.source, 90).unwrap_or_else(|error| panic!("{}: {error}", shader.path()));
                assert!(cubin.starts_with(b"\x7fELF"));
            }
        }
    }
}

/// Compiles for a GPU that is newer than the toolkit, for which NVRTC gives PTX.
fn ptx_of(shader: &Shader) -> String {
    let code = translate(&shader.program_of(&[]).unwrap(), &CUDA, Checks::Off).unwrap();
    String::from_utf8(nvrtc::compile(&code.source, 990).unwrap()).unwrap()
}

#[test]
fn the_peaks_of_arithmetic_get_the_instructions_that_they_measure() {
    if nvrtc::version().is_none() {
        return lacking("NVRTC");
    }
    let halves = ptx_of(&Shader::new("fma.wgsl", include_str!("../../shaders/fma.wgsl")).set("T", "f16"));
    assert!(halves.contains("fma.rn.f16x2") && !halves.contains("fma.rn.f16 "));
    assert!(halves.contains("neg.f16x2"), "the assembler cannot fold another kind of negation");
    let special = Shader::new("special.wgsl", include_str!("../../shaders/special.wgsl"));
    for (function, instruction) in [("EXP", "ex2"), ("SIN", "sin"), ("RSQRT", "rsqrt")] {
        let ptx = ptx_of(&special.clone().set("FUNCTION", function));
        assert!(ptx.contains(&format!("{instruction}.approx.ftz.f32")), "{ptx}");
    }
    let gemm = ptx_of(&with_its_start("gemm_cooperative.wgsl"));
    assert!(["mma.sync", "ldmatrix", "st.shared.v"].iter().all(|instruction| gemm.contains(instruction)));
    assert!(!gemm.contains("prmt"), "words are taken apart and put together again");
    assert!(!gemm.contains(".local"), "the sums have left the registers");
}

#[test]
fn a_gpu_newer_than_the_toolkit_gets_ptx_and_vectors_are_loaded_whole() {
    if nvrtc::version().is_none() {
        return lacking("NVRTC");
    }
    let ptx = ptx_of(&Shader::new("triad.wgsl", include_str!("../../shaders/triad.wgsl")));
    assert_eq!(ptx.matches("ld.global.nc.v").count(), 2, "{ptx}");
}

/// The real backend and the real checks, with a made-up H100 whose warps are emulated. Gives the rows that are right.
fn on_emulated_warps(quirks: &str, arguments: &str) -> Option<usize> {
    let root = warps::root()?;
    if standin::toolkit().is_none() {
        lacking("CUDA's toolkit on Linux");
        return None;
    }
    let folder = tempfile::tempdir().unwrap();
    let (plain, mut command) = (driverless(folder.path()), Command::new(Path::new(warps::SOURCES).join("card")));
    command.arg(root).arg(plain.get_program()).env("STANDIN", quirks).env_remove("OCL_ICD_FILENAMES");
    command.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let run = format!("run {arguments} -d cuda --once");
    let outcome = Outcome::of(&mut command, env!("CARGO_MANIFEST_DIR").as_ref(), &run).exits(0);
    Some(outcome.stdout.lines().filter(|line| line.ends_with(" ok")).count())
}

#[test]
fn the_shaders_for_matrix_units_are_right_on_emulated_warps() {
    const VARIANT: &str = "--variant wgsl-cooperative -a type=f16";
    // The cases of each run, and how many those are.
    let runs = [
        (format!("attention {VARIANT} -a batch=1 -a heads=1 -a n=261 -a width=64 -a causal=true"), 1),
        ("gemm --variant wgsl-cooperative -a type=f16 -a n=1,136,263,328".into(), 4),
        (format!("linear {VARIANT} -a m=1,136 -a n=129 -a k=328,517"), 4),
        (format!("attention {VARIANT} -a batch=1 -a heads=2 -a n=1,211 -a width=64,128 -a causal=false,true"), 8),
        ("examples/dense/dense.toml -a m=128 -a n=256 -a k=320".into(), 2),
    ];
    let all = ["", "ampere"].into_iter().flat_map(|quirks| runs.iter().map(move |run| (quirks, run)));
    for (quirks, (arguments, count)) in all.take(if sample::is_exhaustive() { usize::MAX } else { 1 }) {
        let Some(right) = on_emulated_warps(quirks, arguments) else { return };
        assert_eq!(right, *count, "{quirks} {arguments}");
    }
}

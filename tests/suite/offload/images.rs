//! The catalog compiles for GPUs. All of it takes minutes, so by default only a sample is built.

use std::{fs, path::Path, process::Command};

use tempfile::{TempDir, tempdir};

use super::{APIS, can_offload};
use crate::{
    command,
    common::{Outcome, lacking, sample},
};

/// Some benchmarks, and how many kernels they have at least.
type Sample = (&'static str, usize);

/// Between them, these have barriers, subgroups, atomics, libm, f64 and uniform vectors.
const FOR_NVPTX: Sample = ("triad dot histogram fma special -a function=sin", 6);

/// GCC takes four times as long over a kernel for AMD's GPUs.
const FOR_AMDGCN: Sample = ("dot histogram -a type=f64,u8", 3);

fn build(folder: &TempDir, arguments: &str) -> Outcome {
    Outcome::of(command().env("CROSSFLOP_CACHE", folder.path()), folder.path(), &format!("build {arguments}"))
}

/// The libraries of an API's kernels, without its runtime.
fn kernels(cache: &Path, api: &str, arch: &str) -> Vec<Vec<u8>> {
    let inside = |folder: &Path| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = inside(&cache.join("kernels").join(api).join(arch)).flat_map(|recipe| inside(&recipe));
    let libraries = files.map(|file| fs::read(file).unwrap());
    libraries.filter(|library| has(library, "crossflop_is_on_host") && !has(library, "crossflop_alloc")).collect()
}

fn has(library: &[u8], text: &str) -> bool {
    library.windows(text.len()).any(|bytes| bytes == text.as_bytes())
}

fn catalog(api: &str, arch: &str, (some, least): Sample) -> (TempDir, Vec<Vec<u8>>) {
    let (folder, benchmarks) = (tempdir().unwrap(), if sample::is_exhaustive() { "" } else { some });
    build(&folder, &format!("{benchmarks} -d {api} --arch {arch} --watchdog 600")).exits(0);
    let kernels = kernels(folder.path(), api, arch);
    assert!(kernels.len() >= least, "{api} has {} kernels", kernels.len());
    (folder, kernels)
}

/// The kernels' own PTX, which comes before that of the libraries that they link with.
fn ptx(library: &[u8]) -> &str {
    let mut texts = library.split(|&byte| byte == 0).filter_map(|text| str::from_utf8(text).ok());
    let text = texts.find(|text| text.contains(".entry ")).unwrap();
    &text[text.find(".version").unwrap()..]
}

#[test]
fn the_catalog_compiles_for_nvptx_and_ptxas_takes_the_ptx() {
    if Command::new("ptxas").arg("--version").output().is_err() {
        return lacking("ptxas");
    }
    for api in APIS.into_iter().filter(|_| can_offload("nvptx-none")) {
        let (folder, kernels) = catalog(api, "sm_90", FOR_NVPTX);
        for library in kernels {
            fs::write(folder.path().join("kernel.ptx"), ptx(&library)).unwrap();
            let mut ptxas = Command::new("ptxas");
            let output =
                ptxas.current_dir(&folder).args(["-c", "-O1", "-arch", "sm_90", "kernel.ptx"]).output().unwrap();
            assert!(output.status.success(), "{api}: {}", String::from_utf8_lossy(&output.stderr));
        }
    }
}

/// An ELF header inside the library, with the numbers that LLVM's AMDGPU manual gives `e_machine` and `e_flags`.
fn has_code_for_gfx906(library: &[u8]) -> bool {
    library.windows(52).any(|header| header.starts_with(b"\x7fELF") && header[18..20] == [224, 0] && header[48] == 0x2f)
}

#[test]
fn the_catalog_compiles_for_amdgcn() {
    for api in APIS.into_iter().filter(|_| can_offload("amdgcn-amdhsa")) {
        let is_descriptor = |name: &[u8]| name.ends_with(b".kd") && has(name, "_run._omp_fn");
        for library in catalog(api, "gfx906", FOR_AMDGCN).1 {
            assert!(has_code_for_gfx906(&library) && library.split(|&byte| byte == 0).any(is_descriptor), "{api}");
        }
    }
}

#[test]
fn an_architecture_that_gcc_does_not_know_is_refused_with_those_that_it_does() {
    if can_offload("amdgcn-amdhsa") {
        let said = build(&tempdir().unwrap(), "triad -d openmp --arch gfx999").exits(4).stderr;
        assert!(said.contains("cannot compile for gfx999, only for") && said.contains("gfx906"), "{said}");
    }
}

#[test]
fn an_openmp_lane_gets_the_stack_that_its_private_array_needs_or_a_refusal() {
    if !can_offload("nvptx-none") {
        return;
    }
    let built = |words: u32| {
        let folder = tempdir().unwrap();
        let shader = format!(
            "@group(0) @binding(0) var<storage, read_write> x: array<u32>;
            @compute @workgroup_size(32) fn main(@builtin(local_invocation_index) i: u32) {{
                var own: array<u32, {words}>; own[x[i]] = i; x[i] = own[x[i + 32]];
            }}"
        );
        let manifest = "shader = 'my.wgsl'\nbuffers.x.len = 64\n[[dispatch]]\nentry = 'main'\nworkgroups = [1]";
        fs::write(folder.path().join("my.wgsl"), shader).unwrap();
        fs::write(folder.path().join("my.toml"), manifest).unwrap();
        (build(&folder, "my.toml -d openmp --arch sm_90"), folder)
    };
    let (outcome, folder) = built(3000);
    outcome.exits(0);
    let stack = |library: &Vec<u8>| ptx(library).split_once("%simtstack_ar[")?.1.split_once(']')?.0.parse().ok();
    // The other library holds the kernel that digests the outputs.
    let bytes: u32 = kernels(folder.path(), "openmp", "sm_90").iter().filter_map(stack).max().unwrap();
    assert!((12_000..16_000).contains(&bytes), "{bytes}");
    assert!(built(30_000).0.stderr.contains("bytes of private memory in an invocation; the limit is"));
}

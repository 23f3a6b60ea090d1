//! A toolkit that is named is the only one used, a wrong one is an error, and the record says what was loaded.

#![cfg(target_os = "linux")]

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use crossflop::internal::record::Status;
use crossflop_backends::Api;
use tempfile::{TempDir, tempdir};

use crate::{
    common::{self, Outcome, read_record},
    crossflop,
    standin::{COPY, Card, toolkit},
};

const NVRTC: [&str; 2] = ["libnvrtc.so.13", "libnvrtc-builtins.so.13.0"];
const WGSL: &str = "run copy -d cuda --variant wgsl -a n=99 -a type=f32 --quick -o r.json";

/// Makes a second toolkit that has only these of the real one's libraries. Returns its root and their folder.
fn root_with(libraries: &[&str]) -> (TempDir, PathBuf) {
    let root = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let folder = root.path().canonicalize().unwrap().join("lib64");
    fs::create_dir(&folder).unwrap();
    for library in libraries {
        let (from, to) = (toolkit().unwrap().join("lib").join(library).canonicalize().unwrap(), folder.join(library));
        fs::hard_link(&from, &to).or_else(|_| fs::copy(from, to).map(drop)).unwrap();
    }
    (root, folder)
}

/// Runs with `CUDA_HOME` set to `root`, while the real toolkit is on both the library path and `PATH`.
fn run(card: &Card, root: &Path, arguments: &str) -> Outcome {
    let (libraries, cache) = (toolkit().unwrap().join("lib"), tempdir().unwrap());
    let mut command = card.command(&["cuda", libraries.to_str().unwrap()]);
    card.outcome(command.env("CUDA_HOME", root).env("CROSSFLOP_CACHE", cache.path()), arguments)
}

#[test]
fn the_named_root_wins_over_the_library_path_and_the_record_says_so() {
    let Some(card) = Card::with("loads-only") else { return };
    let (root, named) = root_with(&NVRTC);
    for (root, folder) in [(root.path(), named), (Path::new(""), toolkit().unwrap().join("lib"))] {
        run(&card, root, WGSL).exits(4);
        let software = card.record().devices.remove(0).software;
        let paths = software.libraries.iter().map(|library| common::expanded(&library.path));
        let mut nvrtc: Vec<_> = paths.clone().filter(|path| path.to_str().unwrap().contains("libnvrtc")).collect();
        nvrtc.reverse();
        assert_eq!(nvrtc, NVRTC.map(|file| folder.join(file).canonicalize().unwrap()));
        assert!(paths.clone().any(|path| *path == card.library("cuda/libcuda.so").canonicalize().unwrap()));
        let [compiler] = &software.built_by[..] else { panic!("{software:?}") };
        assert!(
            common::expanded(&compiler.path) == nvrtc[0] && compiler.version.as_ref().unwrap().starts_with("13.0"),
            "{compiler:?}"
        );
        assert!(software.libraries.contains(compiler));
    }
}

#[test]
fn what_the_root_lacks_is_skipped_and_not_taken_from_elsewhere() {
    let Some(card) = Card::with("") else { return };
    let (root, _) = root_with(&NVRTC[..1]);
    let lacks = |part: &str| format!("{part} was not found in {} (CUDA_HOME)", root.path().display());
    run(&card, root.path(), "run reduce dot fft spmv -d cuda --variant wgsl,cub,cublas,cufft,cusparse -a n=4096 -a type=f32 --quick -o r.json").exits(4);
    let rows = card.record().results;
    let variants: BTreeSet<_> = rows.iter().map(|row| &*row.variant).collect();
    assert_eq!(variants, ["cub", "cublas", "cufft", "cusparse", "wgsl"].into());
    for row in &rows {
        let part = match &*row.variant {
            "wgsl" => "nvrtc-builtins, which NVRTC needs,",
            "cub" => "nvcc",
            other => &format!("cu{}", other[2..].to_uppercase()),
        };
        assert!(row.status == Status::Skipped && row.reason.as_ref().unwrap().contains(&lacks(part)), "{row:?}");
    }
    assert!(
        run(&card, root.path(), &format!("profile {COPY} --quick")).exits(4).stdout.contains("CUPTI was not found in")
    );
    run(&card, root.path(), &format!("run {COPY} --quick")).exits(0);
}

#[test]
fn a_wrong_root_is_an_error_of_every_command_that_would_use_it_with_or_without_a_driver() {
    let Some(card) = Card::with("") else { return };
    let (empty, (other, _)) = (tempdir().unwrap(), root_with(&NVRTC));
    let missing = empty.path().join("missing");
    let refusal = |folders, settings: &[(&str, &Path)], arguments: &str| {
        let stderr = card.outcome(card.command(folders).envs(settings.iter().copied()), arguments).exits(2).stderr;
        let is_told = |(name, path): &(&str, &Path)| stderr.contains(name) && stderr.contains(path.to_str().unwrap());
        assert!(settings.iter().all(is_told), "{stderr}");
    };
    for arguments in [
        "devices",
        "arch",
        "run copy",
        "run copy -d cuda:0 --dry-run",
        "profile copy",
        "transfer",
        "build",
        "build --arch sm_90",
    ] {
        refusal(&["cuda"], &[("CUDA_HOME", &missing)], arguments);
    }
    refusal(&[], &[("CUDA_PATH", empty.path())], "arch");
    refusal(&[], &[("ROCM_PATH", other.path())], "arch");
    refusal(&[], &[("CUDA_HOME", other.path()), ("CUDA_PATH", &toolkit().unwrap())], "arch -d cuda");
    run(&card, &missing, "run copy -d cpu --tier library -a n=9 --quick").exits(0);
}

#[test]
fn each_device_lists_its_own_loader_and_not_anothers() {
    for (api, own, other) in [(Api::Vulkan, "libvulkan", "libOpenCL"), (Api::OpenCl, "libOpenCL", "libvulkan")] {
        let (Some(device), folder) = (common::device(api), tempdir().unwrap()) else { continue };
        crossflop(&folder, &format!("run copy -d {} --tier library -a n=99 -a type=f32 --quick -o r.json", device.id))
            .exits(0);
        let libraries = read_record(folder.path().join("r.json")).devices.remove(0).software.libraries;
        let named = |name| libraries.iter().find(|library| library.name == name);
        assert!(
            named(own).is_some_and(|it| common::expanded(&it.path).is_file() && it.version.is_some())
                && named(other).is_none(),
            "{libraries:?}"
        );
    }
}

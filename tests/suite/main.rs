//! The integration tests, in one binary so that they link once.

#![allow(clippy::unwrap_used, reason = "a test reports by panicking")]

mod arch;
mod build;
mod cli;
#[path = "../common/mod.rs"]
mod common;
mod compare;
#[cfg(unix)]
mod compilers;
mod cub;
mod drivers;
mod formats;
mod hip;
mod import;
mod imports;
mod kernels;
mod manifests;
mod memory;
mod ml;
mod model_libraries;
#[cfg(target_os = "linux")]
mod offload;
mod output;
mod page;
mod profile;
mod ptx;
mod random;
mod record;
mod roots;
mod scorecard;
#[cfg(target_os = "linux")]
mod scripts;
mod sensors;
mod sizes;
mod standin;
mod timing;
mod transfer;
mod translate;

use std::{path::Path, process::Command};

fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_crossflop"));
    command.env("CROSSFLOP_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"));
    command
}

/// The command, on a machine that seems to have no drivers. `empty` is any folder with none in it.
fn driverless(empty: &Path) -> Command {
    let mut command = command();
    command.envs(["VK_DRIVER_FILES", "VK_ICD_FILENAMES", "OCL_ICD_VENDORS"].map(|name| (name, empty)));
    command.env_remove("OCL_ICD_FILENAMES").env("CUDA_VISIBLE_DEVICES", "");
    command
}

fn crossflop(folder: impl AsRef<Path>, arguments: &str) -> common::Outcome {
    common::Outcome::of(&mut command(), folder.as_ref(), arguments)
}

/// The files of one of the project's folders that have this extension, sorted. There is at least one.
fn files(folder: &str, extension: &str) -> Vec<std::path::PathBuf> {
    let entries =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = entries.filter(|path| path.extension().is_some_and(|found| found == extension)).collect();
    assert!(!files.is_empty(), "no .{extension} in {folder}");
    files.sort();
    files
}

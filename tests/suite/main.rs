//! The integration tests, in one binary so that they link once.

#![allow(clippy::unwrap_used, reason = "a test reports by panicking")]

mod cli;
#[path = "../common/mod.rs"]
mod common;
mod kernels;
mod output;
mod record;
mod sizes;
mod translate;

use std::{path::Path, process::Command};

fn command() -> Command {
    Command::new(env!("CARGO_BIN_EXE_crossflop"))
}

fn crossflop(folder: impl AsRef<Path>, arguments: &str) -> common::Outcome {
    common::Outcome::of(&mut command(), folder.as_ref(), arguments)
}

/// The files of one of the project's folders that have this extension. There is at least one.
fn files(folder: &str, extension: &str) -> Vec<std::path::PathBuf> {
    let entries =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = entries.filter(|path| path.extension().is_some_and(|found| found == extension)).collect();
    assert!(!files.is_empty(), "no .{extension} in {folder}");
    files
}

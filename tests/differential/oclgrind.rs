//! Oclgrind, an OpenCL device that watches every access, finds nothing wrong with the translations.
//!
//! Oclgrind's launcher preloads a library, which misses a program that loads OpenCL at run time. The tests therefore
//! make Oclgrind the loader's only driver.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use crossflop_backends::{Api, Checks};
use tempfile::tempdir;

use crate::{
    case::{Data, Program},
    common::Outcome,
    driver::Driver,
    fixtures,
};

/// If this variable is set, the binary runs its value as the body of a shader, and no test.
pub const PLANTED: &str = "CROSSFLOP_PLANTED_STATEMENT";

/// Oclgrind's driver, which lies near its command.
pub fn library() -> Option<PathBuf> {
    let folders = env::split_paths(&env::var_os("PATH")?).collect::<Vec<_>>();
    let prefix = folders.iter().find(|folder| folder.join("oclgrind").exists())?.parent()?;
    ["lib/oclgrind", "lib"].map(|lib| prefix.join(lib).join("liboclgrind-rt-icd.so")).into_iter().find(|f| f.exists())
}

/// What Oclgrind reports of a command that has to succeed, and what the command prints.
fn watch(command: &mut Command, folder: &Path, arguments: &str) -> (String, String) {
    fs::write(folder.join("oclgrind.icd"), library().unwrap().as_os_str().as_encoded_bytes()).unwrap();
    let log = folder.join("oclgrind.log");
    command.env("OCL_ICD_VENDORS", folder).env_remove("OCL_ICD_FILENAMES").env("OCLGRIND_LOG", &log);
    command.envs([("OCLGRIND_DATA_RACES", "1"), ("OCLGRIND_UNIFORM_WRITES", "1"), ("OCLGRIND_MAX_ERRORS", "5")]);
    // While Oclgrind looks for races, its threads would only wait for each other.
    command.env("OCLGRIND_NUM_THREADS", "1");
    let outcome = Outcome::of(command, folder, arguments).exits(0);
    (fs::read_to_string(log).expect("Oclgrind never started"), outcome.stdout)
}

pub fn finds_nothing_in(benchmark: &str, checks: Checks) {
    let axes = fixtures::of(benchmark).minimal;
    let checks = format!("{checks:?}").to_lowercase();
    let folder = tempdir().unwrap();
    let arguments = format!("run {benchmark} -d opencl --tier portable {axes} -a checks={checks} --mode warm --once");
    let (findings, table) = watch(&mut Command::new(env!("CARGO_BIN_EXE_crossflop")), folder.path(), &arguments);
    assert!(findings.is_empty(), "{findings}");
    let could_run = |line: &&str| line.starts_with(benchmark) && !line.ends_with("has no native cooperative matrices");
    let rows: Vec<_> = table.lines().filter(could_run).collect();
    assert!(!rows.is_empty() && rows.iter().all(|row| row.trim_end().ends_with(" ok")), "{table}");
}

/// Runs one of this binary's own cases, which is judged there as on any device.
pub fn finds_nothing_in_case(case: &str) {
    let mut command = Command::new(env::current_exe().unwrap());
    let (findings, summary) =
        watch(&mut command, tempdir().unwrap().path(), &format!("--include-ignored --exact opencl::{case}"));
    assert!(findings.is_empty(), "{findings}");
    assert!(summary.contains(" 1 passed"), "{summary}");
}

pub fn reports(statement: &str, complaint: &str) {
    let mut command = Command::new(env::current_exe().unwrap());
    let (findings, _) = watch(command.env(PLANTED, statement), tempdir().unwrap().path(), "");
    assert!(findings.contains(complaint), "{findings}");
}

pub fn run_planted(statement: &str) {
    let source = format!(
        "@group(0) @binding(0) var<storage, read_write> out: array<u32>;
         var<workgroup> tile: array<u32, 8>;
         @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) t: u32) {{ {statement} }}"
    );
    let program =
        Program { checks: Checks::Off, ..Program::new("planted", &source, vec![("out", Data::Poisoned(32))]) };
    Driver::open(Api::OpenCl).unwrap().run(&program).unwrap();
}

//! Runs the Python tests on the library that `cargo test` has built, with no wheel in between.

#![allow(clippy::unwrap_used, reason = "a test reports by panicking")]

use std::{
    env::{self, consts},
    fs,
    io::{self, Write},
    path::Path,
    process::{Command, Stdio},
};

#[test]
fn the_python_tests_pass() {
    let python =
        env::var_os("CROSSFLOP_TEST_PYTHON").unwrap_or(if cfg!(windows) { "python" } else { "python3" }.into());
    let asked = Command::new(&python).args(["-c", "import numpy, pytest"]).output();
    if !asked.is_ok_and(|it| it.status.success()) {
        assert!(env::var_os("CROSSFLOP_REQUIRE_DRIVERS").is_none(), "a Python with numpy and pytest is missing");
        return writeln!(io::stderr(), "SKIPPED the Python tests: a Python with numpy and pytest is missing").unwrap();
    }

    let (sources, packages) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir().unwrap());
    let package = packages.path().join("crossflop");
    fs::create_dir(&package).unwrap();
    for file in fs::read_dir(sources.join("crossflop")).unwrap().map(Result::unwrap) {
        if file.path().extension().is_some_and(|extension| extension == "py") {
            fs::copy(file.path(), package.join(file.file_name())).unwrap();
        }
    }
    let built = env::current_exe()
        .unwrap()
        .with_file_name([consts::DLL_PREFIX, "crossflop_native", consts::DLL_SUFFIX].concat());
    fs::copy(built, package.join(if cfg!(windows) { "_native.pyd" } else { "_native.so" })).unwrap();

    // The tests spend much of their time waiting, so they run in groups side by side. The last has all other files.
    let groups: [&[&str]; 3] = [&["test_records.py"], &["test_standin.py", "test_interrupts.py"], &[]];
    let start = |files: &[&str]| {
        let mut pytest = Command::new(&python);
        pytest.args(["-m", "pytest", "-q", "-p", "no:cacheprovider"]).current_dir(sources.join("tests"));
        let others = groups.concat().into_iter().filter(|_| files.is_empty()).map(|file| format!("--ignore={file}"));
        pytest.args(files).args(others).env("PYTHONPATH", packages.path()).stdout(Stdio::piped()).spawn().unwrap()
    };
    for outcome in groups.map(start).map(|pytest| pytest.wait_with_output().unwrap()) {
        assert!(outcome.status.success(), "{}", String::from_utf8_lossy(&outcome.stdout));
    }
}

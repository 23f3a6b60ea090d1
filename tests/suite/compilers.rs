//! Which C compiler `cpu:0` takes, and what it does with none.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use crossflop::internal::record::{Record, Status};
use tempfile::{TempDir, tempdir};

use crate::{
    command,
    common::{Outcome, lacking, read_record},
};

const MUL: &str = "run mul -d cpu -a n=99 -a type=f32 --quick -o r.json";

/// Writes a program for `sh` into the folder, and gives its path.
pub fn script(folder: &Path, name: &str, text: &str) -> String {
    let path = folder.join(name);
    fs::write(&path, format!("#!/bin/sh\n{text}\n")).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path.display().to_string()
}

/// A working folder that has its own cache of kernels.
struct Machine(TempDir);

impl Machine {
    fn new() -> Option<Self> {
        let has_cc = std::process::Command::new("cc").arg("--version").output().is_ok();
        has_cc.then(|| Self(tempdir().unwrap())).ok_or_else(|| lacking("cc")).ok()
    }

    fn with(&self, (name, value): (&str, &str), arguments: &str) -> Outcome {
        let mut command = command();
        command.env("CROSSFLOP_CACHE", self.0.path().join("cache")).env_remove("CC").env(name, value);
        Outcome::of(&mut command, self.0.path(), arguments)
    }

    fn record(&self) -> Record {
        read_record(self.0.path().join("r.json"))
    }

    /// The status of the variant `wgsl`, and then that of `simd`.
    fn statuses(&self) -> Vec<Status> {
        self.record().results.iter().map(|row| row.status).collect()
    }
}

#[test]
fn with_no_compiler_the_rust_variants_run_and_so_does_what_this_processor_has_cached() {
    let Some(machine) = Machine::new() else { return };
    let bare = ("PATH", "/nowhere");
    assert!(machine.with(bare, "devices").exits(0).stdout.contains("cpu:0: a C compiler (cc, gcc or clang) was not"));
    assert!(machine.with(bare, MUL).exits(0).stdout.contains("install GCC or clang, or name one in CC"));
    assert_eq!(machine.statuses(), [Status::Skipped, Status::Ok]);
    assert_eq!(machine.record().devices[0].compiler, None);

    machine.with(("CC", ""), MUL).exits(0);
    machine.with(bare, MUL).exits(0);
    assert_eq!(machine.statuses(), [Status::Ok; 2]);
}

#[test]
fn cc_may_have_a_wrapper_and_arguments_and_other_arguments_build_anew() {
    let Some(machine) = Machine::new() else { return };
    let log = machine.0.path().join("log");
    let wrapper = script(machine.0.path(), "wrapper", &format!("echo \"$*\" >>'{}'; exec \"$@\"", log.display()));
    for argument in ["-DONE", "-DONE", "-DTWO"] {
        machine.with(("CC", &format!("{wrapper} cc {argument}")), MUL).exits(0);
        assert_eq!(machine.statuses(), [Status::Ok; 2]);
    }
    let log = fs::read_to_string(log).unwrap();
    let builds: Vec<_> = log.lines().filter(|line| line.contains("-shared")).map(|line| &line[..8]).collect();
    assert_eq!(builds, ["cc -DONE", "cc -DTWO"]);
}

#[test]
fn a_wrong_cc_exits_2_and_no_other_compiler_takes_its_place() {
    let Some(machine) = Machine::new() else { return };
    for (cc, why) in [
        ("no-such-cc", "was not found"),
        ("true", "is no compiler"),
        ("cc --no-such-flag", "--no-such-flag"),
        ("/", "was not found"),
    ] {
        for arguments in [MUL, "run mul -d openmp", "build mul -d openacc --arch sm_90"] {
            let said = machine.with(("CC", cc), arguments).exits(2).stderr;
            assert!(said.contains(&format!("CC is `{cc}`")) && said.contains(why), "{said}");
        }
    }
    let said = machine.with(("CC", "cc -lno-such-library"), MUL).exits(2).stdout;
    assert!(said.contains("builds no library") && said.contains("no-such-library"), "{said}");
}

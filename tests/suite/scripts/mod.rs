//! The scripts for CI and for Slurm, on the real command. The made-up card's times are worked out, so no verdict is luck.

mod baselines;
mod fleet;
mod gate;

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use crossflop::internal::record::{Record, files};
use tempfile::TempDir;

use crate::{
    common::{Outcome, read_record},
    standin::Card,
};

const SMALL: &str = "--variant ptx -a n=2^14 -a type=f32 --quick";

/// A job's working folder, on a machine whose only GPU is the made-up card.
struct Site {
    card: Card,
    folder: TempDir,
}

impl Site {
    fn new() -> Option<Self> {
        let folder = tempfile::Builder::new().prefix("a job's 100% [folder] ").tempdir().unwrap();
        Some(Self { card: Card::with("")?, folder })
    }

    fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn records(&self, folder: &str) -> Vec<PathBuf> {
        if self.path(folder).exists() { files(&[self.path(folder)]).unwrap() } else { Vec::new() }
    }

    fn script(&self, name: &str) -> Command {
        let mut script = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts").join(name));
        for (variable, value) in self.card.command(&["cuda"]).get_envs() {
            match value {
                Some(value) => script.env(variable, value),
                None => script.env_remove(variable),
            };
        }
        script.env("CROSSFLOP_BINARY", env!("CARGO_BIN_EXE_crossflop")).env_remove("GITHUB_ACTIONS");
        script
    }

    fn outcome(&self, command: &mut Command, arguments: &str) -> Outcome {
        Outcome::of(command, self.folder.path(), arguments)
    }

    /// A gate on `copy` with the settings of the default branch, which these variables override.
    fn gate_by(&self, script: &str, variables: &[(&str, &str)]) -> Command {
        let mut command = self.script(script);
        command.envs([
            ("CROSSFLOP_NAME", "card"),
            ("CROSSFLOP_DEVICE", "cuda:0"),
            ("CROSSFLOP_BENCHMARKS", "copy"),
            ("CROSSFLOP_ARGUMENTS", SMALL),
            ("CROSSFLOP_UPDATE", "true"),
            ("CROSSFLOP_BASELINES", "the baselines"),
        ]);
        command.envs(variables.iter().copied());
        command
    }

    fn gate(&self, variables: &[(&str, &str)]) -> Outcome {
        self.outcome(&mut self.gate_by("gate", variables), "")
    }

    fn summary(&self) -> String {
        self.read("crossflop-results/card.md")
    }

    /// The records that are kept as baselines of one kind: `recent` or `anchors`.
    fn baselines(&self, kind: &str) -> Vec<PathBuf> {
        let is_of_kind = |path: &PathBuf| path.components().any(|part| part.as_os_str() == kind);
        self.records("the baselines").into_iter().filter(is_of_kind).collect()
    }
}

fn edit(path: &Path, change: impl Fn(&mut Record)) {
    let mut record = read_record(path);
    change(&mut record);
    fs::write(path, serde_json::to_string_pretty(&record).unwrap()).unwrap();
}

/// Makes these records claim twice the speed, so that a true run is slower.
fn flatter(paths: &[PathBuf]) {
    assert!(!paths.is_empty());
    let double = |record: &mut Record| {
        for row in &mut record.results {
            let time = row.time.as_mut().unwrap();
            time.samples.iter_mut().chain([&mut time.median]).for_each(|seconds| *seconds /= 2.0);
            time.interval = None;
            row.throughput.as_mut().unwrap().value *= 2.0;
        }
    };
    paths.iter().for_each(|path| edit(path, double));
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "there is no `{part}` in:\n{text}");
}

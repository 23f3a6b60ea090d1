//! Every folder of `examples/` runs on every backend, and does what it says.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use crossflop::internal::record::Status;

use super::{Project, devices, edited};
use crate::common::{Outcome, lacking};

pub struct Example {
    pub manifest: &'static str,
    files: &'static [(&'static str, &'static str)],
}

macro_rules! example {
    ($folder:literal: $($file:literal),*) => {
        Example {
            manifest: include_str!(concat!("../../../examples/", $folder, "/", $folder, ".toml")),
            files: &[$(($file, include_str!(concat!("../../../examples/", $folder, "/", $file)))),*],
        }
    };
}

const SAXPY: Example = example!("saxpy": "saxpy.wgsl");
const LIFE: Example = example!("life": "life.wgsl");
const BITONIC: Example = example!("bitonic": "bitonic.wgsl");
const SCAN: Example = example!("scan": "scan.wgsl", "verify.wgsl");
const TRANSPOSE: Example = example!("transpose": "transpose.wgsl", "transpose.cu", "transpose.cl");
const DENSE: Example = example!("dense": "dense.wgsl", "verify.wgsl");
pub const EXAMPLES: [Example; 6] = [SAXPY, LIFE, BITONIC, SCAN, TRANSPOSE, DENSE];

impl Example {
    fn project(&self) -> Project {
        self.files.iter().fold(Project::new("", self.manifest), |project, (name, text)| project.with(name, text))
    }

    fn ran(&self, flags: &str, status: Status) -> Project {
        let project = self.project();
        project.run(&format!("{flags} --save out")).exits(0);
        project.assert_all(status, "");
        project
    }

    pub fn shader(&self) -> &'static str {
        self.files[0].1
    }
}

#[test]
fn every_manifest_in_the_folder_is_among_these() {
    let folders = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").read_dir().unwrap();
    let manifests = folders.map(Result::unwrap).map(|it| it.path().join(it.file_name()).with_extension("toml"));
    let found: BTreeSet<_> = manifests.filter_map(|file| fs::read_to_string(file).ok()).collect();
    assert_eq!(found, EXAMPLES.map(|example| example.manifest.to_owned()).into());
}

#[test]
fn each_is_sound_at_its_own_sizes() {
    EXAMPLES.iter().for_each(|example| drop(example.project().run("--dry-run").exits(0)));
}

#[test]
fn saxpy() {
    let project = SAXPY.ran("-a n=1001", Status::Unchecked);
    let [x, before] = ["x", "y.before"].map(|buffer| project.saved::<f32>(buffer).remove(0).1);
    let expected: Vec<_> = x.iter().zip(before).map(|(x, y)| 2.0 * x + y).collect();
    assert!(project.saved::<f32>("y").iter().all(|(_, y)| *y == expected));
}

#[test]
fn life() {
    const SIDE: usize = 37;
    let project = LIFE.ran("-a n=37", Status::Unchecked);
    let generation = |board: Vec<u32>, _| {
        let around = |at: usize| {
            (0..9)
                .filter(|&k| k != 4)
                .map(move |k| (at / SIDE + SIDE - 1 + k / 3) % SIDE * SIDE + (at + SIDE - 1 + k % 3) % SIDE)
        };
        let lives = |at| matches!((board[at], around(at).map(|it| board[it]).sum()), (_, 3) | (1, 2_u32));
        (0..SIDE * SIDE).map(|at| u32::from(lives(at))).collect()
    };
    let expected = (0..8).fold(project.saved::<u32>("a.before").remove(0).1, generation);
    assert!(expected.contains(&1) && project.saved::<u32>("a").iter().all(|(_, a)| *a == expected));
}

#[test]
fn bitonic() {
    let project = BITONIC.ran("-a n=2048", Status::Ok);
    assert!(project.saved::<u32>("keys").iter().all(|(_, keys)| keys.iter().copied().eq(0..2048)));
    let a_step_short = project.with("my.toml", edited(BITONIC.manifest, "+ 1) / 2", "+ 1) / 2 - 1"));
    a_step_short.run("-a n=2048").exits(3);
    a_step_short.assert_all(Status::Wrong, "misplaced is ");
}

#[test]
fn scan() {
    let project = SCAN.ran("-a n=70001 --mode cold,batch", Status::Ok);
    let mut expected = project.saved::<u32>("values").remove(0).1;
    (1..expected.len()).for_each(|at| expected[at] += expected[at - 1]);
    assert!(project.saved::<u32>("sums").iter().all(|(_, sums)| *sums == expected));
}

/// The CPU emulates the matrices. A bias that is left out shows that the check can fail.
#[test]
fn dense() {
    let (project, flags) = (DENSE.project(), "-a m=19 -a n=21 -a k=70 -a TILE_M=16 -a TILE_N=32 --mode warm");
    project.run_on("cpu", flags).exits(0);
    project.assert_all(Status::Ok, "");
    let without_bias = project.with("dense.wgsl", edited(DENSE.shader(), "+ bias_tile[four]", "+ 0 * bias_tile[four]"));
    without_bias.run_on("cpu", flags).exits(3);
    without_bias.assert_all(Status::Wrong, "errors is ");
}

#[test]
fn wgsl_against_cuda() {
    let project = TRANSPOSE.ran("-a n=45", Status::Unchecked);
    let a = project.saved::<f32>("a").remove(0).1;
    let expected: Vec<_> = (0..45 * 45).map(|at| a[at % 45 * 45 + at / 45]).collect();
    assert!(project.saved::<f32>("b").iter().all(|(_, b)| *b == expected));
    if crossflop_backends::nvrtc::version().is_none() {
        return lacking("NVRTC");
    }
    let instance =
        format!("{}template __global__ void transpose<32>(const float*, float*, unsigned);", TRANSPOSE.files[1].1);
    assert_eq!(crossflop_backends::nvrtc::compile(&instance, 90).map(drop), Ok(()));
}

#[test]
fn the_library_api() {
    // `cargo test` builds the examples beside the command.
    let name = format!("examples/library{}", std::env::consts::EXE_SUFFIX);
    let program = Path::new(env!("CARGO_BIN_EXE_crossflop")).with_file_name(name);
    if !program.exists() {
        return lacking("the example `library`, which is built when no test target is named,");
    }
    let project = Project::new("", "");
    let flags = format!("--bench --quick -a n=1001 -o r.json -d {}", devices());
    Outcome::of(&mut Command::new(program), project.0.path(), &flags).exits(0);
    project.assert_all(Status::Ok, "");
}

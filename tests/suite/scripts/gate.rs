//! What a gate runs on and refuses, and what it leaves for GitHub and for the merged report.

use std::fs;

use crossflop_backends::{Api, Kind};

use super::{SMALL, Site, assert_has, flatter};
use crate::common::{self, read_record};

const SEVENS: &str = "@group(0) @binding(0) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) { y[id.x] = 7u; }
";

fn manifest(expected: u32) -> String {
    format!(
        "shader = 'sevens.wgsl'\nbuffers.y = {{ len = 64, expect = {expected} }}\n\
         [[dispatch]]\nentry = 'main'\nworkgroups = [1]\n"
    )
}

#[test]
fn a_users_manifests_are_gated_and_a_wrong_answer_never_joins_the_baselines() {
    let Some(site) = Site::new() else { return };
    fs::create_dir(site.path("my kernels")).unwrap();
    fs::write(site.path("my kernels/sevens.wgsl"), SEVENS).unwrap();
    let settings = [
        ("CROSSFLOP_DEVICE", "cpu:0"),
        ("CROSSFLOP_BENCHMARKS", ""),
        ("CROSSFLOP_ARGUMENTS", "--quick"),
        ("CROSSFLOP_MANIFESTS", "\r\n  my kernels/*.toml \r\n"),
    ];
    assert_has(&site.gate(&settings).exits(2).stderr, "my kernels/*.toml");
    // A noisy device starts its baselines with up to three runs.
    for (expected, status, added) in [(8, 3, 0..=0), (7, 0, 1..=3), (8, 3, 0..=0)] {
        let before = site.baselines("recent").len();
        fs::write(site.path("my kernels/all sevens.toml"), manifest(expected)).unwrap();
        site.gate(&settings).exits(status);
        assert!(added.contains(&(site.baselines("recent").len() - before)));
        assert_eq!(site.summary().starts_with("# card: failed on a wrong answer"), status == 3);
        assert_eq!(site.records("crossflop-results").len(), 1);
    }
}

#[test]
fn an_absent_device_fails_and_nothing_is_measured_in_its_place() {
    let Some(site) = Site::new() else { return };
    site.gate(&[("CROSSFLOP_DEVICE", "CUDA")]).exits(0);
    for (device, quirk, why) in [("cuda:0, cuda:1", "", "there is only cuda:0"), ("cuda", "no-gpu", "cuda is absent")] {
        site.gate(&[("CROSSFLOP_DEVICE", device), ("STANDIN", quirk)]).exits(4);
        assert_has(&site.summary(), why);
        assert!(site.records("crossflop-results").is_empty());
    }
    assert_eq!(site.baselines("recent").len(), 1);
}

#[test]
fn an_emulator_stands_for_a_gpu_only_when_asked_to() {
    let Some(site) = Site::new() else { return };
    let Some(emulator) = common::device(Api::Vulkan).filter(|device| device.kind == Kind::Emulated) else { return };
    let gate = |device: &str, arguments: &str, emulators: &str| {
        let settings = [("CROSSFLOP_DEVICE", device), ("CROSSFLOP_ARGUMENTS", arguments)];
        let mut command = site.gate_by("gate", &settings);
        for variable in ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"] {
            command.env_remove(variable).envs(std::env::var_os(variable).map(|value| (variable, value)));
        }
        site.outcome(command.env("CROSSFLOP_EMULATORS", emulators), "")
    };
    let (id, small) = (emulator.id.to_string(), SMALL.replace("ptx", "wgsl"));
    for device in [&id, "vulkan"] {
        assert_has(&gate(device, &small, "false").exits(4).stderr, &emulator.model);
    }
    assert_has(&gate("cuda:0", &format!("{SMALL} --variant wgsl -d {id}"), "false").stderr, "emulates a GPU");
    assert!(site.records("the baselines").is_empty());
    gate(&id, &small, "true").exits(0);
    assert_eq!(read_record(site.path("crossflop-results/card.json")).devices[0].id, id);
}

#[test]
fn bad_settings_exit_2_and_stay_text() {
    let Some(site) = Site::new() else { return };
    let command = "$(touch made) `touch made`; touch made";
    for (variable, value) in [
        ("NAME", "../card"),
        ("DEVICE", ""),
        ("DEVICE", "all"),
        ("DEVICE", "cdua:0"),
        ("DEVICE", command),
        ("BENCHMARKS", command),
        ("MANIFESTS", command),
        ("ARGUMENTS", "--dry-run"),
        ("THRESHOLD", "five"),
        ("UPDATE", "touch made"),
        ("BINARY", "no such program"),
    ] {
        site.gate(&[(&format!("CROSSFLOP_{variable}"), value)]).exits(2);
    }
    assert!(!site.path("made").exists() && site.records("the baselines").is_empty());
}

#[test]
fn the_actions_steps_show_each_summary_and_merge_gates_that_failed_too() {
    let Some(site) = Site::new() else { return };
    let step = |step: &str, variables: &[(&str, &str)]| {
        let mut command = site.gate_by("github", variables);
        site.outcome(command.envs([("GITHUB_STEP_SUMMARY", "shown"), ("GITHUB_OUTPUT", "outputs")]), step)
    };
    step("prepare", &[("MODE", "gait")]).exits(2);
    step("prepare", &[("MODE", "gate")]).exits(0);
    assert!(site.read("outputs").starts_with("binary-key=crossflop-built."));
    step("report", &[]).exits(4);

    step("gate", &[]).exits(0);
    flatter(&site.baselines("recent"));
    assert_has(&step("gate", &[("GITHUB_ACTIONS", "true")]).exits(1).stderr, "\n::error ");
    step("gate", &[("CROSSFLOP_NAME", "twins"), ("CROSSFLOP_DEVICE", "cuda:1"), ("STANDIN", "twins")]).exits(0);
    step("gate", &[("CROSSFLOP_NAME", "gone"), ("STANDIN", "no-gpu")]).exits(4);
    assert_has(&site.read("shown"), &site.summary());

    step("report", &[]).exits(0);
    for line in ["- card: failed, as a row is slower", "- gone: failed, as a device is absent", "- twins: passed"] {
        assert_has(&site.read("shown"), line);
    }
    assert_eq!(site.read("crossflop-report/report.csv").lines().count(), 1 + 2);
    assert_has(&site.read("crossflop-report/report.html"), "copy");
}

//! The real libgomp and its plugin, on a card that runs nothing. A row that gets past every guard is therefore `wrong`.

use std::{fs, process::Command};

use crossflop::internal::record::{Row, Status};
use serde_json::Value;
use tempfile::{TempDir, tempdir};

use super::{APIS, can_offload};
use crate::{compilers::script, standin::Card};

const MUL: &str = "mul -a n=99 -a type=f32";

struct Node {
    card: Card,
    folder: TempDir,
}

impl Node {
    fn with(quirks: &str) -> Option<Self> {
        Some(Self { card: Card::with(quirks).filter(|_| can_offload("nvptx-none"))?, folder: tempdir().unwrap() })
    }

    fn command(&self, cc: &str) -> Command {
        let mut command = self.card.command(&["cuda", "libgomp"]);
        command.env("CC", cc).env("CROSSFLOP_CACHE", self.folder.path().join("cache"));
        command
    }

    /// A GCC that runs this line of `sh` first.
    fn gcc(&self, line: &str) -> String {
        script(self.folder.path(), "gcc", &format!("{line}\nexec gcc \"$@\""))
    }

    fn row(&self, cc: &str, device: &str) -> Row {
        let arguments = format!("run {MUL} -d {device} --quick --watchdog 30 -o r.json");
        let outcome = self.card.outcome(&mut self.command(cc), &arguments).exits(3);
        let row = self.card.record().results.remove(0);
        fs::remove_file(self.card.path("r.json")).unwrap();
        assert!(row.throughput.is_none(), "{outcome:?}");
        row
    }
}

#[track_caller]
fn assert_fails(row: Row, words: &str) {
    assert!(row.status == Status::Failed && row.reason.as_ref().unwrap().contains(words), "{row:?}");
}

#[test]
fn a_library_that_falls_back_to_the_host_fails_its_row() {
    // First no library has code for the device, and then only the runtime's has. OpenACC's regions fall back to the
    // host only where their directives were ignored.
    for spared in ["no library has this", "crossflop_alloc"] {
        let Some(node) = Node::with("") else { return };
        let gcc = node.gcc(&format!(
            "for word; do case $word in *.c) grep -q '{spared}' \"$word\" || set -- \"$@\" -foffload=disable -fno-openacc -lgomp; esac; done"
        ));
        APIS.into_iter().for_each(|api| assert_fails(node.row(&gcc, api), "ran on the host, and not on the GPU"));
    }
}

#[test]
fn each_thread_gets_a_stack_that_holds_its_openmp_lanes() {
    let Some(node) = Node::with("") else { return };
    assert_eq!(node.row("", "openmp").status, Status::Wrong);
    let stacks: Vec<u32> = node.card.log().iter().filter_map(|it| it.strip_prefix("stack ")?.parse().ok()).collect();
    assert!(matches!(stacks[..], [bytes] if bytes > 1544 + 1024), "{stacks:?}");
}

#[test]
fn a_row_has_the_message_with_which_libgomp_ends_the_process() {
    let Some(node) = Node::with("bad-link") else { return };
    APIS.into_iter().for_each(|api| assert_fails(node.row("", api), "libgomp: cuLinkComplete error"));
}

#[test]
fn a_device_that_is_not_on_the_chip_that_it_was_listed_with_is_not_measured() {
    let Some(node) = Node::with("twins shuffled") else { return };
    assert_fails(node.row("", "openacc:1"), "is not cuda:1");
}

#[test]
fn a_cache_that_was_built_with_no_gpu_serves_a_node_whose_gcc_cannot_offload() {
    let Some(node) = Node::with("twins") else { return };
    let plain = node.gcc("case $1 in -print-*) exit; esac");
    let said = node.card.outcome(&mut node.command(&plain), "run mul -d openmp").exits(4).stderr;
    assert!(said.contains("cannot offload to nvptx") && said.contains("build -d openmp --arch sm_90"), "{said}");

    let mut login = node.command("");
    node.card
        .outcome(login.env_remove("LD_LIBRARY_PATH"), &format!("build {MUL} -d openmp,openacc --arch sm_90"))
        .exits(0);
    let survey = node.card.outcome(&mut node.command(&plain), "devices --json").exits(0).stdout;
    let survey: Value = serde_json::from_str(&survey).unwrap();
    let facts = |api: &str| -> Vec<_> {
        let devices = survey["devices"].as_array().unwrap().iter();
        let devices = devices.filter(|device| device["id"].as_str().unwrap().starts_with(api));
        devices
            .map(|it| ["chip", "model", "kind", "arch", "memory_bytes", "cache_bytes"].map(|fact| &it[fact]))
            .collect()
    };
    assert_eq!(facts("cuda").len(), 2);
    for api in APIS {
        assert_eq!(facts(api), facts("cuda"));
        let arguments = format!("run {MUL} -d {api}:1 --quick -o r.json");
        node.card.outcome(&mut node.command(&plain), &arguments).exits(3);
        let record = node.card.record();
        fs::remove_file(node.card.path("r.json")).unwrap();
        assert_eq!(record.results[0].status, Status::Wrong, "{:?}", record.results);
        let runtime = record.devices[0]
            .software
            .libraries
            .iter()
            .filter(|library| ["libgomp", "libgomp-plugin-nvptx"].contains(&&*library.name));
        let cache = node.folder.path().canonicalize().unwrap();
        assert_eq!(
            runtime.map(|library| crate::common::expanded(&library.path).starts_with(&cache)).collect::<Vec<_>>(),
            [true; 2]
        );
    }
}

#[test]
fn a_gpu_that_the_runtime_does_not_have_is_not_listed() {
    let Some(node) = Node::with("") else { return };
    let mut command = node.command("");
    // The plugin finds a driver that lacks most of what it calls.
    std::os::unix::fs::symlink(node.card.library("cuda/libcuda.so"), node.folder.path().join("libcuda.so.1")).unwrap();
    command
        .env("LD_LIBRARY_PATH", std::env::join_paths([node.folder.path().into(), node.card.library("cuda")]).unwrap());
    let said = node.card.outcome(&mut command, "run mul -d openacc").exits(4).stderr;
    assert!(said.contains("runtime counts 0 GPUs and the driver 1"), "{said}");
}

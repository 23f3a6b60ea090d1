//! The backends and their dialects give right answers on the host, where the user asks for that.

use std::process::Command;

use crossflop::internal::record::DeviceKind;
use crossflop::internal::record::{Clock, Record, Status};
use tempfile::tempdir;

use crate::{
    common::{Outcome, lacking, read_record},
    compilers::script,
    driverless,
};

const ASKING: [(&str, (&str, &str)); 2] =
    [("openmp", ("OMP_TARGET_OFFLOAD", "DISABLED")), ("openacc", ("ACC_DEVICE_TYPE", "host"))];

fn has_gcc() -> bool {
    Command::new("gcc").arg("--version").output().map_err(|_| lacking("GCC")).is_ok()
}

fn run((api, (name, value)): (&str, (&str, &str)), arguments: &str) -> Record {
    let (folder, arguments) = (tempdir().unwrap(), format!("{arguments} -d {api} --quick --timeout 0 -o r.json"));
    // Threads that spin would starve the other tests.
    let mut command = driverless(folder.path());
    Outcome::of(command.env(name, value).env("OMP_WAIT_POLICY", "passive"), folder.path(), &arguments).exits(0);
    read_record(folder.path().join("r.json"))
}

#[test]
fn benchmarks_and_a_manifest_are_right_and_are_not_called_a_gpus() {
    let manifest = concat!("run ", env!("CARGO_MANIFEST_DIR"), "/examples/scan/scan.toml -a n=4099");
    let runs = [
        ("run triad nstream dot scan histogram -a n=10007 -a type=f32,u32,u8", 5),
        ("run transpose gemm -a n=131 -a type=f32 -a checks=on", 2),
        (manifest, 1),
    ];
    for (asking, (arguments, rows)) in ASKING.into_iter().filter(|_| has_gcc()).flat_map(|it| runs.map(|run| (it, run)))
    {
        let mut record = run(asking, arguments);
        record.results.retain(|row| row.status != Status::Skipped);
        assert_eq!(record.results.len(), rows, "{:?}", record.results);
        for row in &record.results {
            assert_eq!((row.status, row.time.as_ref().unwrap().clock), (Status::Ok, Some(Clock::Host)), "{row:?}");
        }
        assert_eq!((record.devices[0].kind, &*record.devices[0].chip), (Some(DeviceKind::Emulated), "cpu"));
    }
}

#[test]
fn pageable_memory_is_copied_and_only_openmp_has_a_copy_of_its_own_within_a_device() {
    for (asking, within) in ASKING.into_iter().filter(|_| has_gcc()).zip([Status::Ok, Status::Skipped]) {
        let record = run(asking, "transfer -a n=100004 -a route=upload,upload-pageable,download-pageable,within");
        let statuses: Vec<_> = record.results.iter().map(|row| row.status).collect();
        assert_eq!(statuses, [Status::Skipped, Status::Ok, Status::Ok, within]);
    }
}

#[test]
fn unasked_the_host_is_no_device_and_devices_says_whether_gcc_can_offload() {
    if !super::can_offload("nvptx-none") {
        return;
    }
    let folder = tempdir().unwrap();
    let with = |cc: &str, arguments| Outcome::of(driverless(folder.path()).env("CC", cc), folder.path(), arguments);
    assert!(with("", "run triad -d openacc").exits(4).stderr.contains("can offload to nvptx (sm_"));
    let plain = script(folder.path(), "plain", "case $1 in -print-prog-name=accel*) exit; esac; exec gcc \"$@\"");
    let said = with(&plain, "devices").exits(0).stdout;
    let words = ["cannot offload", "-offload-nvptx (Debian, Ubuntu)", "gcc-offload-amdgcn (Fedora)"];
    assert!(words.iter().all(|it| said.contains(it)) && !said.contains("openmp:0"), "{said}");
}

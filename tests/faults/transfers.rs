//! Faults in copies that end on the host or on a peer, which no kernel reaches.

use std::{env, process::Command};

use crossflop::internal::record::Status;
use crossflop_backends::{Api, Device};
use libtest_mimic::Trial;
use tempfile::tempdir;

use crate::{
    PLANTED,
    common::{self, Outcome, read_record},
    trial::trial,
};

/// Plants a last word that is left out, a shift, and a copy that is one byte short or long.
fn every_fault_is_caught(devices: &str, routes: &str, rows: usize) {
    let (folder, mut command) = (tempdir().unwrap(), Command::new(env::current_exe().unwrap()));
    command.env(PLANTED, "SkippedLast,Shifted transfer side-by-side").env("POCL_DEVICES", "pthread pthread");
    let arguments = format!("transfer -d {devices} -a n=100004 -a route={routes} --quick -o r.json");
    Outcome::of(&mut command, folder.path(), &arguments).exits(3);
    let mut results = read_record(folder.path().join("r.json")).results;
    results.retain(|row| row.status != Status::Skipped);
    assert!(results.len() >= rows, "{results:?}");
    for row in results {
        assert_eq!((row.status, row.throughput), (Status::Wrong, None), "{row:?}");
        assert_eq!(row.reason.unwrap().contains("past the end"), row.variant.ends_with("mutation1"), "{}", row.variant);
    }
}

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for Device { id, driver, .. } in
        [common::WGPU, Api::OpenCl, Api::Cuda, Api::Hip].into_iter().filter_map(common::device)
    {
        let (routes, rows) =
            ("download,download-pageable,duplex,duplex-pageable", if id.api == common::WGPU { 4 } else { 16 });
        let test = move || every_fault_is_caught(&id.to_string(), routes, rows);
        trials.push(trial(format!("transfer::{}::faults_on_the_way_to_the_host", id.api), test));
        if driver.starts_with("Portable Computing Language") {
            let test = || every_fault_is_caught("opencl", "peer,peer-duplex", 16);
            trials.push(trial("transfer::opencl::faults_between_devices", test));
        }
    }
    trials
}

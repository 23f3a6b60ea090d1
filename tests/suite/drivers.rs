//! A driver that crashes, hangs, chatters or loses its device costs as little as it can.

use crossflop::internal::record::Status;
use serde_json::Value;

use crate::standin::{COPY, Card};

const BOTH: &str = "run copy -d all --tier tuned -a n=99 --quick -o r.json";

/// The statuses of `cuda:0` in f32 and f64, and then those of `cpu:0`.
fn statuses(card: &Card) -> Vec<Status> {
    card.record().results.iter().map(|row| row.status).collect()
}

#[test]
fn a_lost_device_fails_one_case_and_the_run_goes_on_in_a_new_process() {
    let Some(card) = Card::with("lost") else { return };
    assert!(card.crossflop(BOTH).exits(3).stdout.contains("CUDA_ERROR_ILLEGAL_ADDRESS"));
    assert_eq!(statuses(&card), [Status::Failed, Status::Ok, Status::Ok, Status::Ok]);
    assert!(card.record().complete);
}

#[test]
fn a_card_that_falls_off_the_bus_fails_its_own_cases_only() {
    let Some(card) = Card::with("falls") else { return };
    assert!(card.crossflop(BOTH).exits(3).stdout.contains("cuda:0 is gone"));
    assert_eq!(statuses(&card), [Status::Failed, Status::Failed, Status::Ok, Status::Ok]);
}

#[test]
fn a_device_that_hangs_as_it_is_opened_is_waited_for_only_once() {
    let Some(card) = Card::with("hang-opening") else { return };
    assert!(card.crossflop(&format!("{BOTH} --watchdog 3")).exits(3).stdout.contains("while opening the device"));
    assert_eq!(statuses(&card), [Status::Failed, Status::Failed, Status::Ok, Status::Ok]);
    assert_eq!(card.log(), ["open"]);
}

#[test]
fn a_driver_that_fails_while_listing_costs_only_its_own_api() {
    for (quirk, driver, cause) in
        [("crash-listing", "cuda", "SIGABRT"), ("hang-listing", "cuda", "hung"), ("", "broken", "cuDeviceGetCount")]
    {
        let Some(card) = Card::with(quirk) else { return };
        let crossflop =
            |arguments: &str| card.outcome(&mut card.command(&[driver]), &format!("{arguments} --watchdog 3"));
        let inventory: Value = serde_json::from_str(&crossflop("devices --json").exits(0).stdout).unwrap();
        let absence = inventory["absent"].as_array().unwrap().iter().find(|absence| absence["api"] == "cuda").unwrap();
        assert!(absence["reason"].as_str().unwrap().contains(cause) && absence["remedy"].is_string(), "{absence}");

        assert!(crossflop(BOTH).exits(0).stderr.contains("warning: cuda is left out"));
        assert_eq!(statuses(&card), [Status::Ok; 2]);
        assert!(crossflop(&format!("run {COPY}")).exits(4).stderr.contains(cause));
    }
}

#[test]
fn what_a_driver_prints_stays_out_of_the_results() {
    let Some(card) = Card::with("chatty") else { return };
    let outcome = card.crossflop("devices --json").exits(0);
    assert_eq!(serde_json::from_str::<Value>(&outcome.stdout).unwrap()["devices"][0]["name"], "Stand-in");
    assert!(outcome.stderr.contains("a driver's chatter"));
}

#[test]
fn the_cpu_is_measured_without_loading_any_gpu_library() {
    let Some(card) = Card::with("") else { return };
    let sought = |device| {
        let arguments = format!("run copy -d {device} --tier library -a n=9 --quick");
        let loads = card.outcome(card.command(&["cuda"]).env("LD_DEBUG", "libs"), &arguments).exits(0).stderr;
        ["libcuda", "libnvidia-ml", "libvulkan", "libOpenCL", "libcupti"].map(|library| loads.contains(library))
    };
    assert_eq!([sought("cpu"), sought("all")], [[false; 5], [true, true, true, true, false]]);
}

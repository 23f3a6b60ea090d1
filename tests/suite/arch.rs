//! `arch` prints a line for each GPU, is silent with none, and tells a failing driver from a missing one.

use std::fs;

use tempfile::tempdir;

use crate::standin::Card;

#[test]
fn each_chip_has_one_line_in_device_order() {
    for (quirks, lines) in [
        ("", "sm_90\n"),
        ("twins", "sm_90\nsm_90\n"),
        ("twins unlike", "sm_90\nsm_80\n"),
        ("twins one-chip", "sm_90\n"),
    ] {
        let Some(card) = Card::with(quirks) else { return };
        let outcome = card.crossflop("arch -d cuda -d CUDA").exits(0);
        assert_eq!((&*outcome.stdout, &*outcome.stderr, card.log().len()), (lines, "", 0));
    }
}

#[test]
fn with_no_gpu_or_no_driver_it_prints_nothing() {
    let Some(card) = Card::with("no-gpu") else { return };
    for folders in [&["cuda"][..], &[]] {
        let outcome = card.outcome(&mut card.command(folders), "arch -d cuda").exits(0);
        assert_eq!(outcome.stdout + &outcome.stderr, "");
    }
}

#[test]
fn a_driver_that_is_there_and_fails_is_an_error() {
    let damaged = tempdir().unwrap();
    fs::write(damaged.path().join("libcuda.so.1"), "cut short").unwrap();
    for (quirk, driver, cause) in [
        ("mismatch", "cuda", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"),
        ("crash-listing", "cuda", "saying: a driver's last words"),
        ("hang-listing", "cuda", "hung"),
        ("", "broken", "cuDeviceGetCount"),
        ("", damaged.path().to_str().unwrap(), "cannot load libcuda.so.1"),
    ] {
        let Some(card) = Card::with(quirk) else { return };
        let patience = if cause == "hung" { 0.5 } else { 60.0 };
        let outcome =
            card.outcome(&mut card.command(&[driver]), &format!("arch -d cuda --watchdog {patience}")).exits(3);
        assert!(outcome.stdout.is_empty() && outcome.stderr.contains(cause), "{outcome:?}");
    }
}

#[test]
fn it_loads_the_vendors_drivers_and_nothing_else() {
    let Some(card) = Card::with("") else { return };
    let outcome = card.outcome(card.command(&["cuda"]).env("LD_DEBUG", "libs"), "arch").exits(0);
    assert!(outcome.stdout.starts_with("sm_90\n") && outcome.stderr.contains("libcuda"));
    assert_eq!(
        ["libnvidia-ml", "libnvrtc", "libvulkan", "libOpenCL"].map(|it| outcome.stderr.contains(it)),
        [false; 4]
    );
    assert!(card.crossflop("arch -d vulkan").exits(2).stderr.contains("cuda, hip"));
}

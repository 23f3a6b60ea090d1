//! A gate's baselines over time: what joins them, and what starts them again.

use std::fs;

use super::{SMALL, Site, assert_has, edit, flatter};
use crate::compare::against::{commit_a_manifest, manifest};

const PULL_REQUEST: (&str, &str) = ("CROSSFLOP_UPDATE", "false");

#[test]
fn the_first_run_passes_and_only_the_default_branchs_passes_are_kept() {
    let Some(site) = Site::new() else { return };
    assert_has(&site.gate(&[PULL_REQUEST]).exits(4).stderr, "Nothing was compared");
    site.gate(&[PULL_REQUEST, ("CROSSFLOP_ALLOW", "*")]).exits(0);
    assert!(site.records("the baselines").is_empty());
    site.gate(&[]).exits(0);
    assert!(site.summary().starts_with("# card: passed, with nothing to compare\n"));
    assert_has(&site.read("crossflop-results/card.xml"), "<testcase");
    site.gate(&[]).exits(0);
    assert!(site.summary().starts_with("# card: passed\n"));
    site.gate(&[PULL_REQUEST]).exits(0);
    assert_eq!(site.baselines("recent").len(), 2);

    flatter(&site.baselines("recent"));
    site.gate(&[]).exits(1);
    assert_has(&site.read("crossflop-results/card.xml"), "<failure");
    assert_eq!(site.baselines("recent").len(), 2);
}

#[test]
fn the_last_ten_runs_are_kept_and_the_first_three() {
    let Some(site) = Site::new() else { return };
    site.gate(&[]).exits(0);
    let first = site.baselines("recent").remove(0);
    for run in 2..=8 {
        fs::copy(&first, first.with_file_name(format!("{run:08}.json"))).unwrap();
    }
    (0..3).for_each(|_| drop(site.gate(&[]).exits(0)));
    let recent = site.baselines("recent");
    assert_eq!((recent.len(), site.baselines("anchors").len(), first.exists()), (10, 3, false));
    assert_eq!(fs::read_to_string(&recent[9]).unwrap(), site.read("crossflop-results/card.json"));

    // A benchmark that comes later gets anchors of its own.
    let larger = format!("{SMALL} -a n=2^15");
    site.gate(&[("CROSSFLOP_ARGUMENTS", &larger)]).exits(0);
    flatter(&site.baselines("anchors")[3..]);
    site.gate(&[("CROSSFLOP_ARGUMENTS", &larger), PULL_REQUEST]).exits(1);
    assert_has(&site.summary(), "since its first baselines");
}

#[test]
fn a_line_of_allow_accepts_one_slowdown_and_leaves_no_hole() {
    let Some(site) = Site::new() else { return };
    let allow = |lines| ("CROSSFLOP_ALLOW", lines);
    let meant = allow("# Why each is meant.\r\ncopy/cuda  # a safer kernel\r\n");
    (0..2).for_each(|_| drop(site.gate(&[]).exits(0)));
    flatter(&site.records("the baselines"));
    site.gate(&[allow("triad")]).exits(1);
    (0..2).for_each(|_| drop(site.gate(&[meant, PULL_REQUEST]).exits(0)));
    site.gate(&[PULL_REQUEST]).exits(1);

    site.gate(&[meant]).exits(0);
    assert_eq!(site.baselines("recent").len(), 1);
    site.gate(&[PULL_REQUEST]).exits(0);
    assert!(site.summary().starts_with("# card: passed\n"));

    flatter(&site.records("the baselines"));
    assert_has(&site.gate(&[meant]).exits(1).stderr, "spent");
    site.gate(&[allow("copy/cuda # a safer one still")]).exits(0);
}

#[test]
fn drift_fails_until_it_is_allowed() {
    let Some(site) = Site::new() else { return };
    let has_drifted = || site.summary().contains("since its first baselines");
    site.gate(&[]).exits(0);
    flatter(&site.baselines("anchors"));
    site.gate(&[PULL_REQUEST]).exits(1);
    assert!(has_drifted());
    assert_has(&site.read("crossflop-results/card.xml"), "<failure");
    site.gate(&[("CROSSFLOP_ALLOW", "copy")]).exits(0);
    assert!(!has_drifted());
}

#[test]
fn a_row_that_is_no_longer_run_fails_until_that_is_allowed() {
    let Some(site) = Site::new() else { return };
    site.gate(&[("CROSSFLOP_ARGUMENTS", &format!("{SMALL} -a n=2^15"))]).exits(0);
    assert_has(&site.gate(&[]).exits(1).stderr, "no longer run");
    assert_has(&site.summary(), "MISSING | copy/cuda/ptx/n=32768");
    assert_has(&site.read("crossflop-results/card.xml"), "<failure");
    site.gate(&[("CROSSFLOP_ALLOW", "*n=32768* # too slow to measure")]).exits(0);
    site.gate(&[]).exits(0);
}

#[test]
fn a_new_model_starts_its_own_baselines_but_a_card_that_is_gone_fails() {
    let Some(site) = Site::new() else { return };
    let every = ("CROSSFLOP_DEVICE", "cuda");
    site.gate(&[every, ("STANDIN", "twins")]).exits(0);
    assert_has(&site.gate(&[every]).exits(4).stderr, "is gone");
    let sold = ("CROSSFLOP_ALLOW", "* # one card was sold");
    site.gate(&[every, sold]).exits(0);

    // This makes those runs seem to come from another model.
    let recent = site.baselines("recent").remove(0);
    edit(&recent, |record| record.devices[0].model = "Old".into());
    let folder = recent.ancestors().nth(2).unwrap();
    fs::rename(folder, folder.with_file_name("Old")).unwrap();
    fs::write(folder.with_file_name("devices"), "cuda:0\tdiscrete\tOld\n").unwrap();
    assert_has(&site.gate(&[every, sold, ("STANDIN", "integrated")]).exits(4).stderr, "is gone");
    assert_has(&site.gate(&[every, PULL_REQUEST]).exits(4).stderr, "a new model");
    assert_has(&site.gate(&[every]).exits(0).stderr, "a new model");
    site.gate(&[every]).exits(0);
    assert!(site.summary().starts_with("# card: passed\n"));
}

#[test]
fn a_run_that_could_not_be_judged_fails_and_is_not_kept() {
    let Some(site) = Site::new() else { return };
    site.gate(&[]).exits(0);
    site.gate(&[("STANDIN", "shared hot")]).exits(4);
    assert_eq!(site.baselines("recent").len(), 1);
}

#[test]
fn a_pull_requests_manifests_are_held_against_its_base_and_the_rest_against_the_baselines() {
    let Some(site) = Site::new() else { return };
    commit_a_manifest(&site.path(""), "kernels");
    let gate = |benchmarks, more: &[(&str, &str)]| {
        let settings = [
            ("CROSSFLOP_MANIFESTS", "kernels/*.toml"),
            ("CROSSFLOP_BENCHMARKS", benchmarks),
            ("CROSSFLOP_ARGUMENTS", "--quick --variant ptx"),
            ("CROSSFLOP_AGAINST", "HEAD"),
        ];
        site.gate(&[&settings, more].concat())
    };
    gate("", &[PULL_REQUEST]).exits(0);
    gate("", &[PULL_REQUEST, ("CROSSFLOP_AGAINST", "0123abc")]).exits(4);
    gate("copy", &[PULL_REQUEST]).exits(4);
    gate("copy", &[]).exits(0);
    gate("copy", &[PULL_REQUEST]).exits(0);
    assert_eq!(site.records("crossflop-results").len(), 2);
    // The manifest has no axis `type`, so it cannot run apart from the benchmark.
    assert_has(&gate("copy", &[PULL_REQUEST, ("CROSSFLOP_ARGUMENTS", SMALL)]).stderr, "a gate of their own");

    fs::write(site.path("kernels/k.toml"), manifest(24_000)).unwrap();
    gate("copy", &[PULL_REQUEST]).exits(1);
    assert_has(&site.summary(), "SLOWER | k/cuda/ptx");
}

#[test]
fn the_gitlab_example_shares_no_cache_between_branches() {
    assert!(!include_str!("../../../examples/ci/gitlab.yml").contains("cache:"));
}

//! `scripts/fleet`, with `tests/slurm/mock` for Slurm's commands.

use std::{env, fs, os::unix::fs::symlink};

use super::{SMALL, Site, assert_has, flatter};
use crate::common::{Outcome, read_record};

/// What `sinfo` prints for a node with two cards, and for one with none.
const NODES: &str = "gpu1|gpu1|mixed|gpu:a:1(S:0,1),gpu:b:1(S:1),mps:200|none\nplain|plain|idle|(null)|none\n";

fn fleet(site: &Site, more_nodes: &str, quirks: &str, arguments: &str) -> Outcome {
    fs::write(site.path("nodes"), [NODES, more_nodes].concat()).unwrap();
    fs::write(site.path("calls"), "").unwrap();
    if fs::create_dir(site.path("bin")).is_ok() {
        for name in ["sinfo", "sbatch", "squeue", "scancel"] {
            symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/slurm/mock"), site.path("bin").join(name)).unwrap();
        }
    }
    let mut command = site.script("fleet");
    command.env("PATH", format!("{}:{}", site.path("bin").display(), env::var("PATH").unwrap()));
    site.outcome(command.env("STANDIN", quirks), &format!("--partition gpu --api=cuda {arguments} -- copy {SMALL}"))
}

#[test]
fn each_card_leaves_a_record_and_one_that_is_slow_or_gone_fails_the_fleet() {
    let Some(site) = Site::new() else { return };
    assert_eq!(fleet(&site, "", "twins", "first").exits(0).stdout, "gpu1: 2 of 2 GPUs measured\n");
    assert_has(&site.read("calls"), "--exclusive --mem=0 --gres=gpu:2 --time=23 ");
    assert_has(&site.read("first/report.html"), "copy");
    let records = site.records("first");
    let mut chips: Vec<_> = records.iter().flat_map(|path| read_record(path).devices).map(|it| it.chip).collect();
    chips.sort();
    assert_eq!(chips, ["fafe:00:00.0", "fafe:01:00.0"]);

    fs::copy(&records[0], site.path("golden.json")).unwrap();
    fleet(&site, "", "twins", "--golden golden.json same").exits(0);
    for (quirks, folder) in [("", "one"), ("twins one-chip", "one-twice")] {
        let outcome = fleet(&site, "", quirks, &format!("--golden golden.json {folder}")).exits(4);
        assert_has(&outcome.stdout, "gpu1: 1 of 2 GPUs measured");
        assert_has(&site.read(&format!("{folder}/verdicts.xml")), "message=");
    }
    flatter(&[site.path("golden.json")]);
    fleet(&site, "", "twins", "--golden golden.json slow").exits(1);
    assert_has(&site.read("slow/verdicts.xml"), "<failure");
    assert_has(&fleet(&site, "", "twins lost", "faulty").exits(3).stdout, "cuda:1 gave a wrong answer or failed");
}

#[test]
fn every_node_that_leaves_no_record_is_named_with_the_cause() {
    let Some(site) = Site::new() else { return };
    let down = "off|off|drained|gpu:4|a fan | a cable\nmute|mute|idle*|gpu:4|none\n";
    let others = ["busy", "dead", "refused"].map(|name| format!("{name}|{name}|idle|gpu:8|none\n")).concat();
    let outcome = fleet(&site, &[down, &others].concat(), "twins", "--wait 1 all").exits(4);
    let expected = "gpu1: 2 of 2 GPUs measured
off: 0 of 4 GPUs measured; it is drained (a fan | a cable)
mute: 0 of 4 GPUs measured; it is idle* (none)
busy: 0 of 8 GPUs measured; its job did not start in 1 s (Resources)
dead: 0 of 8 GPUs measured; its job wrote nothing, so the node failed or lacks the shared disk
refused: 0 of 8 GPUs measured; Slurm refused the job: sbatch: error: Invalid account
";
    assert_eq!(outcome.stdout, expected);
    assert!(site.path("all/report.html").exists() && !site.path("queue").exists());
    assert!(!site.read("calls").contains("--nodelist=off"));

    assert_has(&fleet(&site, down, "twins", "--golden all/records --skip-down up").exits(0).stdout, "off: left out");
    fleet(&site, down, "twins", "--golden all/records down").exits(4);
    assert_has(&site.read("down/verdicts.md"), "mute");
}

#[test]
fn a_card_that_hangs_is_stopped_and_the_next_is_still_tried() {
    let Some(site) = Site::new() else { return };
    let outcome = fleet(&site, "", "twins hang-opening", "--limit 1 hung").exits(4);
    for device in ["cuda:0", "cuda:1"] {
        assert_has(&outcome.stdout, &format!("{device} was stopped"));
    }
}

#[test]
fn bad_input_is_refused_before_any_job_is_submitted() {
    let Some(site) = Site::new() else { return };
    fs::write(site.path("cut.json"), "{\"format\": 1,").unwrap();
    for (arguments, cause) in [
        ("", "usage"),
        ("bin", "not empty"),
        ("--golden cut.json new", "cut.json"),
        ("--limit soon new", "--limit"),
        ("--api cuda:0 new", "--api"),
        ("new -- traid", "traid"),
    ] {
        assert_has(&fleet(&site, "", "", arguments).exits(2).stderr, cause);
        assert!(site.read("calls").is_empty() && !site.path("new").exists());
    }
}

//! `run --baseline`, against baselines that are made a billion times too fast or too slow.

use serde_json::{Value, json};

use super::{edited, named};
use crate::formats::Workspace;

const RUN: &str = "run triad -d cpu --tier tuned --quick";

fn read(workspace: &Workspace, name: &str) -> Value {
    serde_json::from_str(&workspace.text(name)).unwrap()
}

/// With `base.json`: the record of these flags, at `speed` times the rates that it had.
fn measured(flags: &str, speed: f64) -> Workspace {
    let workspace = Workspace::of(&[]);
    workspace.run(&format!("{flags} -o base.json")).exits(0);
    let mut base = read(&workspace, "base.json");
    for row in base["results"].as_array_mut().unwrap() {
        row["throughput"]["value"] = json!(row["throughput"]["value"].as_f64().unwrap() * speed);
        row["time"].as_object_mut().unwrap().retain(|key, _| key == "median");
    }
    workspace.put("base.json", base.to_string());
    workspace
}

#[test]
fn it_takes_the_baseline_s_sizes_and_measures_a_fine_row_once() {
    let workspace = measured(&format!("{RUN} -a n=1003,4099"), 1e-9);
    workspace.run(&format!("{RUN} -a type=f32 --baseline base.json -o new.json --verdicts v.json")).exits(0);
    let new = read(&workspace, "new.json");
    let rows = new["results"].as_array().unwrap();
    assert_eq!(rows.iter().map(|row| &row["params"]["n"]).collect::<Vec<_>>(), [1003, 4099]);
    assert!(rows.iter().all(|row| row["time"]["measurements"].is_null()));
    assert_eq!(read(&workspace, "v.json")["counts"], json!({ "faster": 2 }));
}

#[test]
fn a_row_fails_when_it_is_slower_each_time_and_its_baseline_is_kept() {
    let workspace = measured(&format!("{RUN} -a n=1003 -a type=f32"), 1e9);
    let (before, run) = (workspace.text("base.json"), format!("{RUN} -a type=f32 --baseline base.json"));
    workspace.put("new.json", &before);
    assert!(workspace.run(&format!("{run} -o new.json")).exits(1).stdout.contains("SLOWER"));
    let time = &read(&workspace, "new.json")["results"][0]["time"];
    let mut medians: Vec<f64> = serde_json::from_value(time["measurements"].clone()).unwrap();
    medians.sort_by(f64::total_cmp);
    assert_eq!((medians.len(), json!(medians[2])), (5, time["median"].clone()));
    workspace.run("compare base.json new.json").exits(1);

    workspace.run(&format!("{run} -o base.json")).exits(1);
    assert_eq!(workspace.text("base.json"), before);
    workspace.run(&format!("{run} --allow triad -o base.json")).exits(0);
    assert_ne!(workspace.text("base.json"), before);
}

#[test]
fn it_misses_what_it_was_asked_for_and_nothing_else() {
    let workspace = measured("run triad copy -d cpu --tier tuned --quick -a n=1003 -a type=f32", 1e-9);
    let run = format!("{RUN} -a type=f32 --baseline base.json --verdicts v.json");
    workspace.run(&run).exits(0);
    let base = edited(read(&workspace, "base.json"), |base| {
        let gone = edited(base["results"][0].clone(), |row| row["variant"] = json!("gone"));
        base["results"].as_array_mut().unwrap().push(gone);
    });
    workspace.put("base.json", base.to_string());
    workspace.run(&run).exits(1);
    assert_eq!(named(&read(&workspace, "v.json"), "triad/cpu/gone")["verdict"], "missing");
    workspace.run(&format!("{run} -d cuda:9")).exits(4);
    workspace.put("base.json", edited(base, |base| base["devices"][0]["model"] = json!("Other")).to_string());
    assert!(workspace.run(&format!("{run} -a n=1003")).exits(4).stderr.contains("nothing matched"));
}

#[test]
fn a_manifest_is_gated_at_the_size_that_its_baseline_was_given() {
    let run = concat!("run ", env!("CARGO_MANIFEST_DIR"), "/examples/saxpy/saxpy.toml -d cpu --quick -a WG=128");
    let workspace = measured(&format!("{run} -a n=1003"), 1e9);
    workspace.run(&format!("{run} --baseline base.json --verdicts v.json")).exits(1);
    assert_eq!(read(&workspace, "v.json")["counts"], json!({ "slower": 1 }));
}

#[test]
fn the_gate_s_flags_need_a_baseline_that_has_a_record() {
    let workspace = Workspace::of(&[]);
    for flags in ["--strict", "--threshold 3", "--allow triad", "--verdicts v.md"] {
        workspace.refuses(&format!("{RUN} {flags}"), &["--baseline"]);
    }
    workspace.refuses(&format!("{RUN} --baseline in"), &["has no record"]);
    workspace.refuses("build --baseline in", &["--baseline"]);
}

#[test]
fn a_run_that_failed_is_no_baseline_for_the_next_try() {
    let workspace = measured(&format!("{RUN} -a n=1003 -a type=f32"), 1e9);
    let older = edited(read(&workspace, "base.json"), |base| {
        (base["started"], base["results"][0]["revision"]) = (json!("2026-01-01T00:00:00Z"), json!("older"));
    });
    workspace.put("in/base.json", older.to_string());
    (0..2).for_each(|_| drop(workspace.run(&format!("{RUN} -a type=f32 --baseline in -o in/")).exits(1)));
    workspace.run(&format!("{RUN} -a type=f32 --baseline in --allow triad -o accepted.json")).exits(0);
    workspace.run("compare in accepted.json").exits(1);
    assert_eq!(read(&workspace, "accepted.json")["passed_gate"], true);
}

#[test]
fn a_narrower_run_in_the_place_of_its_baseline_keeps_the_other_rows() {
    let workspace = measured("run triad copy -d cpu --tier tuned --quick -a n=1003 -a type=f32", 1e-9);
    let before = read(&workspace, "base.json");
    workspace.run(&format!("{RUN} -a type=f32 --baseline base.json -o base.json")).exits(0);
    let after = read(&workspace, "base.json");
    let kept = &before["results"][1];
    let [measured, rest] = &after["results"].as_array().unwrap()[..] else { panic!("{after:#}") };
    assert!(measured["benchmark"] == "triad" && measured["throughput"] != before["results"][0]["throughput"]);
    assert_eq!(
        [&rest["benchmark"], &rest["throughput"], &rest["started"]],
        [&kept["benchmark"], &kept["throughput"], &before["started"]]
    );
}

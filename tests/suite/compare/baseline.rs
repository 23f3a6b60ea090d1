//! `run --baseline`, against baselines that are made a billion times too fast or too slow.

use serde_json::{Value, json};

use super::{edited, named};
use crate::formats::Desk;

const RUN: &str = "run triad -d cpu --tier tuned --quick";

fn read(desk: &Desk, name: &str) -> Value {
    serde_json::from_str(&desk.text(name)).unwrap()
}

/// With `base.json`: the record of these flags, at `speed` times the rates that it had.
fn measured(flags: &str, speed: f64) -> Desk {
    let desk = Desk::of(&[]);
    desk.run(&format!("{flags} -o base.json")).exits(0);
    let mut base = read(&desk, "base.json");
    for row in base["results"].as_array_mut().unwrap() {
        row["throughput"]["value"] = json!(row["throughput"]["value"].as_f64().unwrap() * speed);
        row["time"].as_object_mut().unwrap().retain(|key, _| key == "median");
    }
    desk.put("base.json", base.to_string());
    desk
}

#[test]
fn it_takes_the_baseline_s_sizes_and_measures_a_fine_row_once() {
    let desk = measured(&format!("{RUN} -a n=1003,4099"), 1e-9);
    desk.run(&format!("{RUN} -a type=f32 --baseline base.json -o new.json --verdicts v.json")).exits(0);
    let new = read(&desk, "new.json");
    let rows = new["results"].as_array().unwrap();
    assert_eq!(rows.iter().map(|row| &row["params"]["n"]).collect::<Vec<_>>(), [1003, 4099]);
    assert!(rows.iter().all(|row| row["time"]["measurements"].is_null()));
    assert_eq!(read(&desk, "v.json")["counts"], json!({ "faster": 2 }));
}

#[test]
fn a_row_fails_when_it_is_slower_each_time_and_its_baseline_is_kept() {
    let desk = measured(&format!("{RUN} -a n=1003 -a type=f32"), 1e9);
    let (before, run) = (desk.text("base.json"), format!("{RUN} -a type=f32 --baseline base.json"));
    desk.put("new.json", &before);
    assert!(desk.run(&format!("{run} -o new.json")).exits(1).stdout.contains("SLOWER"));
    let time = &read(&desk, "new.json")["results"][0]["time"];
    let mut medians: Vec<f64> = serde_json::from_value(time["measurements"].clone()).unwrap();
    medians.sort_by(f64::total_cmp);
    assert_eq!((medians.len(), json!(medians[2])), (5, time["median"].clone()));
    desk.run("compare base.json new.json").exits(1);

    desk.run(&format!("{run} -o base.json")).exits(1);
    assert_eq!(desk.text("base.json"), before);
    desk.run(&format!("{run} --allow triad -o base.json")).exits(0);
    assert_ne!(desk.text("base.json"), before);
}

#[test]
fn it_misses_what_it_was_asked_for_and_nothing_else() {
    let desk = measured("run triad copy -d cpu --tier tuned --quick -a n=1003 -a type=f32", 1e-9);
    let run = format!("{RUN} -a type=f32 --baseline base.json --verdicts v.json");
    desk.run(&run).exits(0);
    let base = edited(read(&desk, "base.json"), |base| {
        let gone = edited(base["results"][0].clone(), |row| row["variant"] = json!("gone"));
        base["results"].as_array_mut().unwrap().push(gone);
    });
    desk.put("base.json", base.to_string());
    desk.run(&run).exits(1);
    assert_eq!(named(&read(&desk, "v.json"), "triad/cpu/gone")["verdict"], "missing");
    desk.run(&format!("{run} -d cuda:9")).exits(4);
    desk.put("base.json", edited(base, |base| base["devices"][0]["model"] = json!("Other")).to_string());
    assert!(desk.run(&format!("{run} -a n=1003")).exits(4).stderr.contains("nothing matched"));
}

#[test]
fn a_manifest_is_gated_at_the_size_that_its_baseline_was_given() {
    let run = concat!("run ", env!("CARGO_MANIFEST_DIR"), "/examples/saxpy/saxpy.toml -d cpu --quick -a WG=128");
    let desk = measured(&format!("{run} -a n=1003"), 1e9);
    desk.run(&format!("{run} --baseline base.json --verdicts v.json")).exits(1);
    assert_eq!(read(&desk, "v.json")["counts"], json!({ "slower": 1 }));
}

#[test]
fn the_gate_s_flags_need_a_baseline_that_has_a_record() {
    let desk = Desk::of(&[]);
    for flags in ["--strict", "--threshold 3", "--allow triad", "--verdicts v.md"] {
        desk.refuses(&format!("{RUN} {flags}"), &["--baseline"]);
    }
    desk.refuses(&format!("{RUN} --baseline in"), &["has no record"]);
    desk.refuses("build --baseline in", &["--baseline"]);
}

#[test]
fn a_run_that_failed_is_no_baseline_for_the_next_try() {
    let desk = measured(&format!("{RUN} -a n=1003 -a type=f32"), 1e9);
    let older = edited(read(&desk, "base.json"), |base| {
        (base["started"], base["results"][0]["revision"]) = (json!("2026-01-01T00:00:00Z"), json!("older"));
    });
    desk.put("in/base.json", older.to_string());
    (0..2).for_each(|_| drop(desk.run(&format!("{RUN} -a type=f32 --baseline in -o in/")).exits(1)));
    desk.run(&format!("{RUN} -a type=f32 --baseline in --allow triad -o accepted.json")).exits(0);
    desk.run("compare in accepted.json").exits(1);
    assert_eq!(read(&desk, "accepted.json")["passed_gate"], true);
}

#[test]
fn a_narrower_run_in_the_place_of_its_baseline_keeps_the_other_rows() {
    let desk = measured("run triad copy -d cpu --tier tuned --quick -a n=1003 -a type=f32", 1e-9);
    let before = read(&desk, "base.json");
    desk.run(&format!("{RUN} -a type=f32 --baseline base.json -o base.json")).exits(0);
    let after = read(&desk, "base.json");
    let kept = &before["results"][1];
    let [measured, rest] = &after["results"].as_array().unwrap()[..] else { panic!("{after:#}") };
    assert!(measured["benchmark"] == "triad" && measured["throughput"] != before["results"][0]["throughput"]);
    assert_eq!(
        [&rest["benchmark"], &rest["throughput"], &rest["started"]],
        [&kept["benchmark"], &kept["throughput"], &before["started"]]
    );
}

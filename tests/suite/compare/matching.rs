//! Which rows are held against which, and what is said of them.

use serde_json::{Value, json};

use super::{card, edited, judged, named, verdict, workspace};
use crate::formats::{imported, record, row};

#[test]
fn the_threshold_is_five_percent_of_the_time_unless_it_is_named() {
    let base = [card("a", 1.0)];
    let taking = |time: f64, flags, code| verdict(&base, card("a", 1.0 / time), flags, code);
    assert_eq!(taking(1.049, "", 0), "same");
    assert_eq!(taking(1.051, "", 1), "slower");
    assert_eq!(taking(0.9, "", 0), "faster");
    assert_eq!(taking(1.1, "--threshold 12", 0), "same");
    assert_eq!(taking(1.04, "--threshold 3%", 1), "slower");
    let verdicts = judged(&base, &[card("a", 0.8)], "", 1);
    assert!((named(&verdicts, "triad")["change"].as_f64().unwrap() - 0.25).abs() < 1e-9);
    for bad in ["-1", "nan", "five"] {
        workspace(&base, &base).refuses(&format!("compare in new --threshold={bad}"), &["--threshold"]);
    }
}

#[test]
fn neither_the_index_nor_the_host_nor_the_spelling_of_a_number_matters() {
    let mut moved = row("triad", "cuda:3", 2e12);
    moved["params"] = json!({ "type": "f32", "n": 268_435_456.0 });
    let base = [record("a", "Card", &[row("triad", "cuda:0", 3e12)])];
    assert_eq!(verdict(&base, record("b", "Card", &[moved]), "", 1), "slower");
}

#[test]
fn each_part_of_a_row_s_identity_keeps_it_apart() {
    let one = |model, row: Value| record("a", model, &[row]);
    let base = [one("Card", row("triad", "cuda:0", 3e12))];
    let changes =
        [("variant", json!("ptx")), ("mode", json!("warm")), ("checks", json!("on")), ("params", json!({ "n": 1 }))];
    let others = changes.map(|(key, value)| one("Card", edited(row("triad", "cuda:0", 3e12), |row| row[key] = value)));
    for other in
        others.into_iter().chain([one("Card", row("triad", "hip:0", 3e12)), one("Other", row("triad", "cuda:0", 3e12))])
    {
        assert_eq!(judged(&base, &[other], "", 4)["counts"], json!({ "missing": 1, "new": 1 }));
    }
}

#[test]
fn a_latency_is_slower_when_it_is_larger() {
    let latency = |seconds: f64| {
        edited(card("a", 1.0), |record| {
            record["results"][0].as_object_mut().unwrap().remove("throughput");
            record["results"][0]["time"] = json!({ "median": seconds, "samples": [seconds] });
        })
    };
    assert_eq!(verdict(&[latency(1e-3)], latency(1.2e-3), "", 1), "slower");
    assert_eq!(verdict(&[latency(1e-3)], latency(0.8e-3), "", 0), "faster");
}

#[test]
fn what_else_changed_is_shown_and_not_matched_on() {
    let with = |speed, driver: &str, revision: &str, tile: u32, clock: f64| {
        edited(card("a", speed), |record| {
            (record["devices"][0]["driver"], record["devices"][0]["compiler"]) = (json!(driver), json!(revision));
            let row = &mut record["results"][0];
            (row["revision"], row["constants"]) = (json!(revision), json!({ "TILE": tile }));
            row["telemetry"] = json!({ "clock": clock });
        })
    };
    let workspace = workspace(&[with(1.0, "550", "aa", 8, 1.98e9)], &[with(0.8, "580", "bb", 16, 1.5e9)]);
    let said = workspace.run("compare in new").exits(1).stdout;
    for change in
        ["driver: 550 → 580", "compiler: aa → bb", "revision: aa → bb", "TILE=8 → TILE=16", "1980 MHz → 1500 MHz"]
    {
        assert!(said.contains(change), "{change}: {said}");
    }
}

#[test]
fn two_models_are_compared_only_when_asked_by_each_tier_s_best_at_its_own_size() {
    let sized = |device, n: u64, variant: &str, rate| {
        edited(row("triad", device, rate), |row| {
            (row["params"]["n"], row["defaults"], row["variant"]) = (json!(n), json!(["n"]), json!(variant));
        })
    };
    let large = [record("a", "Large", &[sized("cuda:0", 1 << 28, "wgsl", 3e12), row("gemm", "cuda:0", 1e12)])];
    let small = [record("b", "Small", &[sized("hip:0", 1 << 24, "wgsl", 1e12), sized("hip:0", 1 << 24, "b", 1.5e12)])];
    assert!(workspace(&large, &small).run("compare in new").exits(4).stderr.contains("--across-models"));
    let verdicts = judged(&large, &small, "--across-models", 1);
    assert_eq!(verdicts["counts"], json!({ "slower": 1 }));
    assert_eq!(named(&verdicts, "triad/portable/type=f32")["new"]["value"], 1.5e12);
    assert_eq!(judged(&small, &large, "--across-models", 0)["counts"], json!({ "faster": 1, "new": 1 }));
    workspace(&[large[0].clone(), small[0].clone()], &small)
        .refuses("compare in new --across-models", &["Large, Small"]);
}

#[test]
fn an_imported_figure_is_marked_and_credited() {
    let workspace = workspace(&[imported()], &[card("a", 1.0)]);
    let said = workspace.run("compare in new -o v.md -o v.xml").exits(0).stdout;
    for text in [said, workspace.text("v.md"), workspace.text("v.xml")] {
        assert!(text.contains("s method: BabelStream, from A Lab"), "{text}");
    }
}

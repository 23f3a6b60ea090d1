//! What may stand for a device at the head of a report, and what must not be pooled on the way there.

use serde_json::{Value, json};

use super::{Workspace, record, row};

fn with(mut row: Value, fields: Value) -> Value {
    row.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    row
}

fn warning(kind: &str, text: &str) -> Value {
    json!({ "warnings": [{ "kind": kind, "text": text }] })
}

fn report(records: &[Value], ending: &str) -> String {
    let workspace = Workspace::of(records);
    workspace.run(&format!("report in -o r.{ending}")).exits(0);
    workspace.text(&format!("r.{ending}"))
}

/// The summary of the page, for a card with 50 MB of cache.
fn summary(rows: &[Value]) -> String {
    let mut record = record("node", "Card", rows);
    record["devices"][0]["cache_bytes"] = json!(50_000_000);
    let page = report(&[record], "html");
    page.split_once("id=\"summary\"").unwrap().1.split_once("</section>").unwrap().0.into()
}

#[test]
fn a_figure_that_a_cache_served_or_that_still_drifted_never_heads_the_page() {
    let (sound, fast) =
        (with(row("triad", "cuda:0", 3.111e12), json!({ "variant": "sound" })), row("triad", "cuda:0", 7.777e12));
    assert!(summary(&[fast.clone(), sound.clone()]).contains("7777"));
    for doubt in [
        warning("drifting", "the times were still falling"),
        warning("above-ceiling", "a cache served it"),
        json!({ "work": { "bytes": 12e6 } }),
        json!({ "work": { "bytes": 120e6 }, "mode": "batch" }),
    ] {
        let doubtful = with(fast.clone(), doubt);
        let (alone, beside) = (summary(std::slice::from_ref(&doubtful)), summary(&[doubtful, sound.clone()]));
        assert!(!alone.contains("7777") && alone.contains("cannot stand for a device"), "{alone}");
        assert!(!beside.contains("7777") && beside.contains("3111"), "{beside}");
    }
}

#[test]
fn heat_and_the_power_limit_are_counted_apart() {
    let slowed = |benchmark: &str, host: &str, cause: &str| {
        let text = format!("the GPU ran below its {} MHz because of {cause}", 1000 + host.len());
        record(host, "Card", &[with(row(benchmark, "cuda:0", 1e12), warning("throttled", &text))])
    };
    let records =
        [slowed("gemm", "a", "heat"), slowed("gemm", "b", "the power limit"), slowed("fma", "cc", "the power limit")];
    let text = report(&records, "md");
    let counts = ["heat", "the power limit"]
        .map(|cause| text.lines().find(|line| line.contains(cause)).unwrap().split(" | ").nth(1));
    assert_eq!(counts, [Some("1"), Some("2")], "{text}");
}

#[test]
fn a_manifest_is_kept_apart_from_its_namesake_in_the_catalog() {
    let own = with(row("triad", "cuda:0", 9e12), json!({ "manifest": "triad.toml" }));
    let records = [record("a", "Card", &[row("triad", "cuda:0", 3e12)]), record("a", "Card", &[own])];
    let series: Value = serde_json::from_str(&report(&records, "bigger.json")).unwrap();
    let values: Vec<_> = series.as_array().unwrap().iter().map(|it| it["value"].as_f64().unwrap()).collect();
    assert_eq!(values, [9e12, 3e12]);
    for (ending, mark) in [("md", "manifest"), ("html", "triad (manifest)"), ("csv", "triad.toml")] {
        assert!(report(&records, ending).contains(mark), "{ending}");
    }
}

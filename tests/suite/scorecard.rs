//! `scorecard` takes each ratio from the right rows, and never flatters.

use std::fs;

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::{common::Outcome, crossflop};

const H100: &str = "NVIDIA H100 80GB HBM3";

/// `what` is the benchmark, the device and the tier.
fn row(what: &str, n: u64, gigabytes_a_second: f64) -> Value {
    let [benchmark, device, tier] = what.split(' ').collect::<Vec<_>>()[..] else { panic!("{what}") };
    json!({ "benchmark": benchmark, "params": { "n": n, "type": "f32" }, "device": device, "tier": tier,
        "variant": tier, "mode": "cold", "status": "ok",
        "time": { "median": 1.0 / gigabytes_a_second, "clock": "device" },
        "throughput": { "value": gigabytes_a_second * 1e9, "unit": "B/s" } })
}

fn with(mut row: Value, key: &str, value: Value) -> Value {
    row[key] = value;
    row
}

fn scored(model: &str, rows: &[Value]) -> Outcome {
    let device = |id: &str, chip: &str| json!({ "id": id, "name": model, "model": model, "chip": chip });
    let devices = [device("vulkan:0", "first"), device("cuda:0", "first"), device("cuda:1", "second")];
    let record = json!({ "format": 1, "tool": { "version": "0" }, "host": { "name": "h" },
        "started": "2026-01-01T00:00:00Z", "complete": true, "devices": devices, "results": rows });
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("r.json"), record.to_string()).unwrap();
    crossflop(&folder, "scorecard r.json")
}

/// Of each line of a benchmark: the reference, and the two ratios.
fn cells(text: &str, benchmark: &str) -> Vec<[String; 3]> {
    let lines = text.lines().filter(|line| line.contains(&format!("`{benchmark}`")));
    lines.map(|line| [3, 4, 6].map(|at| line.split('|').nth(at).unwrap().trim().to_owned())).collect()
}

#[test]
fn a_tiers_fastest_row_is_held_against_the_fastest_library_of_its_chip_and_case() {
    let rows = [
        row("copy vulkan:0 library", 999, 800.0),
        row("copy cuda:0 library", 999, 2000.0),
        row("copy cuda:0 tuned", 999, 1999.9),
        row("copy cuda:0 portable", 999, 1900.0),
        row("copy vulkan:0 portable", 999, 1980.0),
        // None of these counts.
        row("copy cuda:0 tuned", 9, 9000.0),
        with(row("copy cuda:0 tuned", 999, 9000.0), "mode", json!("warm")),
        with(with(row("copy cuda:0 tuned", 999, 9000.0), "status", json!("unchecked")), "variant", json!("other")),
        with(row("gemv cuda:0 tuned", 5, 1900.0), "warnings", json!([{ "kind": "shared", "text": "" }])),
        row("copy cuda:1 tuned", 999, 9000.0),
    ];
    let text = scored(H100, &rows).exits(0).stdout;
    assert_eq!(cells(&text, "copy"), [["library, 2000 GB/s", "**0.999**", "0.990"], ["–", "–", "–"]], "{text}");
    assert_eq!(cells(&text, "gemv"), [["library's copy, 2000 GB/s", "0.950 !", "–"]]);
}

#[test]
fn a_published_figure_is_a_reference_for_its_own_model_alone() {
    let triad = |model| cells(&scored(model, &[row("triad cuda:0 tuned", 9, 3316.5)]).exits(0).stdout, "triad");
    assert_eq!(triad(H100), [["BabelStream, 3015 GB/s", "1.100", "–"]]);
    assert_eq!(triad("NVIDIA H200"), [["–", "–", "–"]]);
}

#[test]
fn a_sweep_counts_once_in_the_cost_of_translation_and_a_row_that_the_host_times_not_at_all() {
    let by_the_host = |row: Value, median: f64| with(row, "time", json!({ "median": median, "clock": "host" }));
    let mut rows = vec![
        row("copy vulkan:0 portable", 1, 400.0),
        row("copy cuda:0 portable", 1, 100.0),
        by_the_host(row("launch vulkan:0 portable", 1, 1.0), 9.0),
        by_the_host(row("launch cuda:0 portable", 1, 9.0), 1.0),
    ];
    rows.extend((1..9).flat_map(|n| ["vulkan:0", "cuda:0"].map(|id| row(&format!("cache {id} portable"), n, 5.0))));
    let text = scored(H100, &rows).exits(0).stdout;
    assert!(text.contains("under CUDA has **0.500** of its speed under Vulkan, over 2 benchmarks"), "{text}");
}

#[test]
fn a_name_stays_text_and_nothing_to_score_is_no_success() {
    assert!(!scored("<b>|", &[row("copy cuda:0 tuned", 9, 1.0)]).exits(0).stdout.contains("<b>"));
    assert!(scored(H100, &[row("cache cuda:0 portable", 9, 1.0)]).exits(4).stdout.is_empty());
    assert!(crossflop(tempdir().unwrap(), "scorecard absent.json").exits(2).stderr.contains("absent.json"));
}

#[test]
fn the_manual_shows_the_scorecard_of_the_record() {
    let text = crossflop(env!("CARGO_MANIFEST_DIR"), "scorecard results/h100.json").exits(0).stdout;
    assert!(include_str!("../../docs/results.md").contains(&text), "docs/results.md should have:\n{text}");
}
